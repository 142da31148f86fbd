package dev.weir.cli;

/** Traces that several tests report on. */
public final class SampleTraces {
  public static final String RACE =
      """
      {"op":"alloc","buffer":"x","bytes":4096,"site":"src/P 1.java:1"}
      {"op":"launch","stream":"copy","name":"upload","writes":[{"buffer":"x"}],"site":"src/P 1.java:2"}
      {"op":"event_record","event":"e","stream":"copy"}
      {"op":"event_wait","event":"e","stream":"other"}
      {"op":"launch","stream":"compute","name":"blur{0}","reads":[{"buffer":"x"}],"site":"src/P 1.java:3"}
      {"op":"free","buffer":"x","deferred":true}
      """;

  private SampleTraces() {}
}
