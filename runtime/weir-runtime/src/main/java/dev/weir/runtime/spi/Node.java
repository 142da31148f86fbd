package dev.weir.runtime.spi;

/**
 * One step of a captured graph. The steps of one branch run in order. Branch 0 is first and last,
 * since every other starts with a wait and is waited for in the end.
 */
public sealed interface Node {
  /** The branch that it is on, counted from 0. */
  int branch();

  /** Runs a command. */
  record Run(int branch, Command command) implements Node {}

  /** A point that other branches wait for. */
  record Mark(int branch) implements Node {}

  /** Holds its branch back until the {@link Mark} at an earlier index of the graph is reached. */
  record Wait(int branch, int mark) implements Node {}
}
