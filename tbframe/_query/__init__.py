"""From a query to frames and warnings."""
