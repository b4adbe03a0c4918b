"""Write a selection of some logs as new event files, record by record."""
