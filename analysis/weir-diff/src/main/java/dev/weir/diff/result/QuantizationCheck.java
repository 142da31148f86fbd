package dev.weir.diff.result;

import org.jspecify.annotations.Nullable;

/**
 * Whether quantization explains the errors of a pair, whatever the tolerance.
 *
 * @param name the quantization's, or both sides' if they have two
 * @param alike both sides have this quantization, so the check asks if they can have one source
 * @param explainedError the relative error if every element were half a step off
 * @param clipped the number of elements that are explained only by clipping
 * @param objection what it does not explain, as a sentence with no final stop; null if nothing
 * @param certain whether no quantizer could have caused that
 */
public record QuantizationCheck(
    String name,
    boolean alike,
    double explainedError,
    long clipped,
    @Nullable String objection,
    boolean certain) {}
