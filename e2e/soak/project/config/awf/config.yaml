default_agent: mock
agents:
  # A process apart from the mock's, so that its crashes fail no other step.
  fragile: {command: [awf, acp, mock, --forget]}
