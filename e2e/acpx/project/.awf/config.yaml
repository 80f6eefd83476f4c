agents:
  scripted:
    command: [awf, acp, mock, --script, .awf/fixer.txt]
