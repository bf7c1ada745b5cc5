from harness import Step, Strategy


class Half(Strategy):
    """Score the first half of each step's events, whose memory is the freshest."""

    name = "half"

    def scored_events(self, step: Step) -> range:
        return range(step.start, (step.start + step.end + 1) // 2)
