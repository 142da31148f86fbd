package dev.weir.intercept.recording;

import dev.weir.trace.producer.TraceProducer;

/**
 * How one native hook differs from another. {@code struct hook} in {@code hook.h} is its
 * counterpart.
 *
 * @param hookName what messages call the hook, such as "the OpenCL layer"
 * @param producer its source is also the first word of the greeting
 * @param variablePrefix what the names of the hook's environment variables start with
 */
public record NativeApi(String hookName, TraceProducer producer, String variablePrefix) {}
