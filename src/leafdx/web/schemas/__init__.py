"""Every key of a request or response body. Field names and titles are published, and never change."""
