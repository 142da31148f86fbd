"""Small CUDA programs with known verdicts, which scenario_table.py lists.

Each has a function `main`, whose keywords select a variant, and which returns what the program
computed. A comment `# races if KEYWORD` marks a line that Weir must name in that variant, and
`# races` one that it must always name.
"""
