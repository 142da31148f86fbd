package dev.weir.intercept.translate;

import dev.weir.intercept.ring.RecordReader;
import dev.weir.trace.Origin;

/**
 * One call of an API function.
 *
 * @param in the fields that the hook recorded of it, which are valid until the next record
 */
public record RecordedCall(String name, Origin origin, RecordReader in) {}
