package dev.weir.intercept.symbol;

/**
 * A range of a file's code, as it is loaded in a process.
 *
 * @param bias what is added to the addresses in the file
 */
public record CodeRange(String file, long bias, long start, long end) {}
