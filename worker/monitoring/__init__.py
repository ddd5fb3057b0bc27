"""What a running worker shows of itself: metrics, health checks and the status page."""
