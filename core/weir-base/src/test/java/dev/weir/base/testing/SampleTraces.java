package dev.weir.base.testing;

/** Traces, and parts of traces, that the tests of several modules check and report on. */
public final class SampleTraces {
  public static final String EXIT = "{\"op\":\"exit\"}\n";
  public static final String SYNC = "{\"op\":\"device_sync\"}\n";

  /** A kernel reads what another stream writes, while a third stream has the wait that it needs. */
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

  /** The first line of process 77's trace. */
  public static String header(String source) {
    return "{\"op\":\"trace\",\"version\":1,\"source\":\"%s\",\"pid\":77}\n".formatted(source);
  }

  /** Two unordered writes at two lines of a helper. With a null caller they have no call site. */
  public static String race(String buffer, String caller) {
    String launch =
        "{\"op\":\"launch\",\"name\":\"fill\",\"stream\":\"%s\",\"writes\":[{\"buffer\":\"%s\"}]%s}\n";
    String site = caller == null ? "" : ",\"site\":[\"helper.c:%s\",\"" + caller + "\"]";
    return "{\"op\":\"alloc\",\"buffer\":\"%s\",\"bytes\":8}\n".formatted(buffer)
        + launch.formatted("a", buffer, site.formatted(1))
        + launch.formatted("b", buffer, site.formatted(2))
        + SYNC
        + "{\"op\":\"free\",\"buffer\":\"%s\"}\n".formatted(buffer);
  }
}
