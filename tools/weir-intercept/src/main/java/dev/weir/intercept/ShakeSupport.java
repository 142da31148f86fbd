package dev.weir.intercept;

import dev.weir.trace.producer.TraceProducer;
import java.util.List;

/** Whether {@code weir shake} can reorder a producer's commands, with the words for saying so. */
public sealed interface ShakeSupport {
  /**
   * The hook makes the producer follow the plan that {@link Hook#attach} receives.
   *
   * @param api the producer's name in a message, such as "OpenCL"
   * @param synchronousDevices those that run a command on the thread that enqueues it, and so
   *     cannot be shaken
   */
  record Supported(TraceProducer producer, String api, List<String> synchronousDevices)
      implements ShakeSupport {}

  /**
   * The producer ignores the plan, unless another hook supports it.
   *
   * @param explanation a clause for the user who tried to shake such a program
   */
  record Unsupported(TraceProducer producer, String explanation) implements ShakeSupport {}
}
