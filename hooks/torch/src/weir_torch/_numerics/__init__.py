"""Shows a program's steps, module calls and operators to the observers of its numerics."""
