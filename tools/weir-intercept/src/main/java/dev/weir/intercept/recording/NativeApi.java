package dev.weir.intercept.recording;

/**
 * How one native hook differs from another. {@code struct hook} in {@code hook.h} is its
 * counterpart.
 *
 * @param hookName what messages call the hook, such as "the OpenCL layer"
 * @param source the first word of its greeting, and the {@code source} of its trace
 * @param variablePrefix what the names of the hook's environment variables start with
 */
public record NativeApi(String hookName, String source, String variablePrefix) {}
