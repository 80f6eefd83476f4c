# Values for the inputs of this project's workflows. --input overrides them.
inputs: {}

# The agent that answers plain prose in an editor.
# default_agent: claude
