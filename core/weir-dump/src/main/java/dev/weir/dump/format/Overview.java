package dev.weir.dump.format;

import dev.weir.tensor.data.Summary;

/**
 * The little that a run's summary and its page need to know of a tensor, so that they never have to
 * read its elements.
 *
 * @param norm the L2 norm of the finite elements
 */
public record Overview(double norm, Summary.NonFinite nonFinite) {}
