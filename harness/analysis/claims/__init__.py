"""The papers' published figures, judged against what the records measure."""
