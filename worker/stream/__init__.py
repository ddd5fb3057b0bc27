"""The running worker: start-up, the loop and its recovery."""
