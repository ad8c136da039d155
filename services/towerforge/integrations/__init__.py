"""Adapters: `trl`, `verl`, `openenv` and `gymnasium`. OpenRLHF calls the gateway."""
