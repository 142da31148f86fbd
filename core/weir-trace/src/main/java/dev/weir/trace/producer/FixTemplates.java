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
 * @param currentStreamWait makes the current stream wait, where the program cannot name it
 * @param workWait waits for a collective's work object
 * @param futureWait waits for a future: a collective's, or a callback's
 * @param tensorWait waits for a functional collective's result
 * @param deviceWait makes the host wait for the whole device
 * @param recordStream tells the allocator that the earlier stream uses the buffer
 * @param hasRecordStream whether the API can do that at all
 * @param recordStreamOnReuse whether that is the first thing to suggest for a race on reused memory
 */
public record FixTemplates(
    String hostWait,
    String streamWait,
    String sameStreamWait,
    String currentStreamWait,
    String workWait,
    String futureWait,
    String tensorWait,
    String deviceWait,
    String recordStream,
    boolean hasRecordStream,
    boolean recordStreamOnReuse) {

  static Builder builder() {
    return new Builder();
  }

  /** Starts with every template empty. A wait within one stream defaults to a stream's wait. */
  static final class Builder {
    private String hostWait = "";
    private String streamWait = "";
    private String sameStreamWait = "";
    private String currentStreamWait = "";
    private String workWait = "";
    private String futureWait = "";
    private String tensorWait = "";
    private String deviceWait = "";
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

    Builder currentStreamWait(String template) {
      currentStreamWait = template;
      return this;
    }

    Builder workWait(String template) {
      workWait = template;
      return this;
    }

    Builder futureWait(String template) {
      futureWait = template;
      return this;
    }

    Builder tensorWait(String template) {
      tensorWait = template;
      return this;
    }

    Builder deviceWait(String template) {
      deviceWait = template;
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
          currentStreamWait,
          workWait,
          futureWait,
          tensorWait,
          deviceWait,
          recordStream,
          hasRecordStream,
          recordStreamOnReuse);
    }
  }
}
