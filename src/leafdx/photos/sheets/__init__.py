"""Detection and measurement of the leaves on a scanned or photographed sheet."""
