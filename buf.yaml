version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENT_SERVICE
    - COMMENT_RPC
breaking:
  use:
    - FILE
  # Only the parts of one stack speak it to each other.
  ignore:
    - protos/towerforge/v1/jobs.proto
