package dev.weir.trace.producer;

/**
 * What to type, in one producer's API, to add each kind of missing synchronization. The sanitizer
 * describes a fix in words, and appends the matching template after a colon unless it is empty.
 *
 * <p>A template may hold these placeholders:
 *
 * <ul>
 *   <li>{@code {earlierCommand}}: the command that must finish first;
 *   <li>{@code {earlierStream}}: the variable that holds its stream;
 *   <li>{@code {laterStream}}: the variable that holds the stream that must wait, in the templates
 *       that make a stream wait;
 *   <li>{@code {buffer}}: the variable that holds the buffer, in {@code recordStream}.
 * </ul>
 *
 * @param hostWait makes the host wait for the earlier command
 * @param streamWait makes one stream wait for the earlier command, which is on another
 * @param sameStreamWait orders two commands of one out-of-order stream
 * @param collectiveWait waits for the earlier command, where that is a collective
 * @param waitBeforeCollective makes a collective wait for the earlier command
 * @param recordStream tells the allocator that the earlier stream uses the buffer
 * @param hasRecordStream whether the API can do that at all
 * @param recordStreamOnReuse whether that is the first thing to suggest for a race on reused memory
 */
public record FixTemplates(
    String hostWait,
    String streamWait,
    String sameStreamWait,
    String collectiveWait,
    String waitBeforeCollective,
    String recordStream,
    boolean hasRecordStream,
    boolean recordStreamOnReuse) {

  static Builder builder() {
    return new Builder();
  }

  /** Starts with every template empty. The special cases of a stream's wait default to it. */
  static final class Builder {
    private String hostWait = "";
    private String streamWait = "";
    private String sameStreamWait = "";
    private String collectiveWait = "";
    private String waitBeforeCollective = "";
    private String recordStream = "";
    private boolean hasRecordStream = true;
    private boolean recordStreamOnReuse;

    Builder hostWait(String template) {
      hostWait = template;
      return this;
    }

    Builder streamWait(String template) {
      streamWait = template;
      return this;
    }

    Builder sameStreamWait(String template) {
      sameStreamWait = template;
      return this;
    }

    Builder collectiveWait(String template) {
      collectiveWait = template;
      return this;
    }

    Builder waitBeforeCollective(String template) {
      waitBeforeCollective = template;
      return this;
    }

    Builder recordStream(String template) {
      recordStream = template;
      return this;
    }

    Builder withoutRecordStream() {
      hasRecordStream = false;
      return this;
    }

    Builder recordStreamOnReuse() {
      recordStreamOnReuse = true;
      return this;
    }

    FixTemplates build() {
      return new FixTemplates(
          hostWait,
          streamWait,
          sameStreamWait.isEmpty() ? streamWait : sameStreamWait,
          collectiveWait,
          waitBeforeCollective.isEmpty() ? streamWait : waitBeforeCollective,
          recordStream,
          hasRecordStream,
          recordStreamOnReuse);
    }
  }
}
