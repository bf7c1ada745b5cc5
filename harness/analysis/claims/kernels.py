"""The kernel study's claims, from the profiles of its workloads."""

from collections.abc import Callable
from statistics import fmean

from harness.analysis.claims.findings import HARDWARE, Case, Difference, Finding, coverage, machine_of
from harness.analysis.claims.papers import KernelClaim, kernel_study
from harness.options import parse_spec
from harness.store.profile import Breakdown, Profile


def _workload(profile: Profile) -> str:
    return parse_spec(profile.model)[0]


def _library(profile: Profile) -> Breakdown | None:
    return next((side.breakdown for side in profile.sides if side.engine == "reference"), None)


def _in_common(profile: Profile, library: Breakdown) -> float:
    ours = {row.name for row in library.functions[:3]}
    return fmean(not ours.isdisjoint(names) for names in kernel_study().top_three[_workload(profile)])


def _saving(profile: Profile, library: Breakdown) -> float | None:
    rewrite = next((side.breakdown for side in profile.sides if side.engine == "tuned"), None)
    return rewrite.saving_over(library) if rewrite else None


MEASURES: dict[str, Callable[[Profile, Breakdown], float | None]] = {
    "in_common": _in_common,
    "top_share": lambda _, library: library.bound(3, library.functions),
    "saving": _saving,
}


def kernel_finding(claim: KernelClaim, profiles: list[Profile]) -> Finding:
    """The mean over one profile per workload and dataset: those on the study's data, if there are any."""
    nearest: dict[tuple[str, str], Case] = {}
    for profile in sorted(profiles, key=lambda profile: (profile.device != "cpu", profile.id)):
        if case := _case(claim, profile):
            nearest.setdefault((_workload(profile), profile.dataset), case)
    cells = sorted([cell for cell in nearest if cell[1] in claim.datasets] or nearest)
    gaps = coverage(len({workload for workload, _ in cells}), len(claim.models), "models")
    return Finding(claim, [[nearest[cell] for cell in cells]], gaps)


def _case(claim: KernelClaim, profile: Profile) -> Case | None:
    if profile.family != claim.family or (claim.models and _workload(profile) not in claim.models):
        return None
    library = _library(profile)
    if library is None or (value := MEASURES[claim.measure](profile, library)) is None:
        return None
    found = []
    if claim.datasets and profile.dataset not in claim.datasets:
        found.append(Difference("data", f"other data ({profile.dataset})"))
    if profile.device != "cpu":
        found.append(Difference(HARDWARE, "not on a CPU"))
    return Case(
        value,
        profile.dataset,
        profile.model,
        "reference",
        machine_of(profile),
        None,
        (profile.id,),
        tuple(found),
    )
