package dev.weir.intercept.symbol;

/** A line of a source file. */
public record FileLine(String file, int number) {}
