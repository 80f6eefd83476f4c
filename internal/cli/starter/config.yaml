# Values for the inputs of this project's workflows. --input overrides them.
inputs: {}

# The agent for steps that name none, and for plain prose in an editor.
# default_agent: claude
