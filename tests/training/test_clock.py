import numba

from harness.kernels import compiling
from harness.training.clock import Clock, watched
from tests.streams import CPU


class Watch:
    time = 0.0

    def __call__(self):
        return self.time


def test_each_moment_goes_to_the_innermost_phase_and_none_while_stopped():
    watch = Watch()
    clock = Clock(CPU, watch)
    for _ in range(2):
        with clock.running():
            watch.time += 1
            with clock.phase("cache"):
                watch.time += 10
                with clock.phase("forward"):
                    watch.time += 100
                watch.time += 10
        watch.time += 1000
    assert clock.phases == {"other": 2, "cache": 40, "forward": 200} and clock.seconds == 242


def test_a_device_finishes_its_work_on_the_clock_before_an_announced_compilation():
    watch = Watch()
    clock, queued = Clock(CPU, watch), []

    def finish():
        watch.time += sum(queued)
        queued.clear()

    clock.synchronise = finish
    with clock.running():
        queued.append(1)
        with compiling.announced():
            watch.time += 60
            finish()
    assert (clock.seconds, clock.off_clock["compilation"]) == (1, 60)


def test_compilation_is_off_the_clock():
    watch = Watch()
    clock = Clock(CPU, watch)

    def slow_to_compile():
        raise NotImplementedError

    @numba.extending.overload(slow_to_compile)
    def _():
        watch.time += 60
        return lambda: 0

    with clock.running():
        numba.njit(lambda: slow_to_compile())()
        watch.time += 1
    assert clock.seconds == 1 and clock.off_clock["compilation"] >= 60


def test_a_watcher_learns_when_the_clock_starts_pauses_and_stops():
    watch, told = Watch(), []
    clock = Clock(CPU, watch)
    with watched(told.append), clock.running(), clock.phase("embed"):
        watch.time += 1
        with clock.paused("audit"):
            watch.time += 60
        watch.time += 2
    with clock.running():
        pass
    assert told == [(0, True), (1, False), (1, True), (3, False)]
