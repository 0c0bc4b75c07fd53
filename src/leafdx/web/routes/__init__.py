"""The routes of the JSON API. Each `operation_id` is published, and never changes."""
