package dev.weir.cli;

/** The exit code, standard output and standard error of one {@code weir} command. */
public record CommandResult(int exit, String out, String err) {}
