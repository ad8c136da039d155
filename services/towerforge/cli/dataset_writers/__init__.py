"""What `towerforge dataset` writes: levels, or free-form tasks."""
