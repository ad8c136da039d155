"""The reward for training frameworks: modules `trl`, `verl` and `gymnasium`. OpenRLHF calls the gateway."""
