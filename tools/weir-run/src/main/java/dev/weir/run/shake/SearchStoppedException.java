package dev.weir.run.shake;

/** Ends a shake without a verdict, because one of its runs was interrupted or timed out. */
final class SearchStoppedException extends Exception {
  private static final long serialVersionUID = 1;

  final transient Trial trial;

  SearchStoppedException(Trial trial) {
    this.trial = trial;
  }
}
