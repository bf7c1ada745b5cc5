"""A stand-in for a run's process, for the tests that are not about that process."""

import pickle
from multiprocessing import Pipe

from harness.experiments.launch.process import Ended


class InProcess:
    """Does the work at once, in the test's own process. The work and its messages are still pickled.

    A new process takes about half a second to load the kernels and end, several times as long as a small run.
    """

    def __init__(self, parcel, environment=None):
        self.connection, other_end = Pipe(duplex=False)
        other_end.close()  # so that the launcher does not wait
        self._sent = []
        self._send(Ended(pickle.loads(parcel.content)(self._send)))

    def _send(self, message):
        self._sent.append(pickle.dumps(message))

    def messages(self):
        return map(pickle.loads, self._sent)

    def stop(self):
        self.connection.close()
