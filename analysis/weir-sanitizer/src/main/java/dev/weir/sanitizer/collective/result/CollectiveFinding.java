package dev.weir.sanitizer.collective.result;

import dev.weir.sanitizer.Finding;

/**
 * A finding that takes several ranks to see.
 *
 * @param trace the trace that holds the finding's {@link Finding#call}
 */
public record CollectiveFinding(String trace, Finding finding, CollectiveEvidence evidence) {}
