package dev.weir.runtime.spi;

/**
 * One node of a captured graph. The nodes of one branch run in order. Branch 0 starts first and
 * ends last: every other branch starts with a wait, and is waited for in the end.
 */
public sealed interface Node {
  /** The branch that it is on, counted from 0. */
  int branch();

  /** Runs a command. */
  record Run(int branch, Command command) implements Node {}

  /** A point that other branches wait for. */
  record Mark(int branch) implements Node {}

  /** Makes its branch wait for the {@link Mark} at an earlier index of the graph. */
  record Wait(int branch, int mark) implements Node {}
}
