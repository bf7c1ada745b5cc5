"""The referee: from curves to targets, times, intervals and answers. It reads no file and draws nothing."""
