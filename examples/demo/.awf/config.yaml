# The mock stands in for a coding agent. With `-i agent=claude`, a real one does the fixing.
agents:
  scripted:
    command: [awf, acp, mock, --script, .awf/fixer.txt]
