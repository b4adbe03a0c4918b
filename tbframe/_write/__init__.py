"""Write logs and media."""
