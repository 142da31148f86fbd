package dev.weir.sanitizer.collective.rank;

import java.util.List;

/**
 * The part of a call that repeats from step to step and from rank to rank, and is stored once.
 *
 * @param membership which of its process's groups it is on; see {@link RankProcess#member}
 * @param afterDistances how many calls back each call is that must complete before this one starts
 */
public record CallDescription(
    Signature signature, List<String> site, int membership, List<Long> afterDistances) {}
