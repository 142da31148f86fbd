package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.trace.Origin;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One name, and the objects that have borne it.
 *
 * <p>Finding the line that makes a buffer costs many times what a warm allocation does. So with no
 * listener it is found for a name's first {@link #SITED} bearers, and then for one in that many,
 * and the others are said to come from one of those lines.
 */
final class Label {
  static final int SITED = 1_000;

  /** A prime, so that sites which take turns are all sampled. */
  private static final int SAMPLED_EVERY = 1_009;

  private static final int SITES_KEPT = 8;

  final String name;

  private final String suffix;
  private final AtomicLong bearers = new AtomicLong();
  private final Set<String> sites = new CopyOnWriteArraySet<>();

  /** With a suffix it has one bearer, whose id ends in that. */
  Label(String name, String suffix) {
    this.name = name;
    this.suffix = suffix;
  }

  /** The serial of a new bearer. */
  long next() {
    return bearers.incrementAndGet();
  }

  String id(long serial) {
    if (!suffix.isEmpty()) {
      return name + suffix;
    }
    return serial == 1 && name.indexOf('#') < 0 ? name : name + "#" + serial;
  }

  /** The line that is making this bearer, if that is known or worth finding. */
  @Nullable String site(long serial, @Nullable Origin origin) {
    String site;
    if (origin != null && !origin.site().isEmpty()) {
      site = origin.site().getFirst();
    } else if (serial <= SITED || serial % SAMPLED_EVERY == 0) {
      site = CallSites.callerLine();
    } else {
      return null;
    }
    if (sites.size() < SITES_KEPT) {
      sites.add(site);
    }
    return site;
  }

  /** Says where a bearer was made, as in {@code made at Main.java:12}. */
  String madeAt(@Nullable String site) {
    return site != null
        ? "made at " + site
        : "made where others of that name were, at " + String.join(" or ", sites);
  }
}
