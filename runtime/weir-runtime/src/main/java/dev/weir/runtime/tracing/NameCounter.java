package dev.weir.runtime.tracing;

import dev.weir.base.process.CallSites;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Numbers the objects that share one name, and samples the call sites that create them.
 *
 * <p>Finding a call site costs many times as much as an allocation from a warm pool. So when
 * tracing is off, it is found only for the first {@link #ALWAYS_SAMPLED} objects of a name, and
 * then for one in about a thousand. Messages attribute the other objects to the sampled call sites.
 */
public final class NameCounter {
  private static final int ALWAYS_SAMPLED = 1_000;

  /** A prime, so that call sites which alternate are all sampled. */
  private static final int SAMPLE_PERIOD = 1_009;

  private static final int MAX_CALL_SITES = 8;

  private final String name;
  private final String suffix;
  private final AtomicLong count = new AtomicLong();
  private final Set<String> callSites = new CopyOnWriteArraySet<>();

  /** A counter with a suffix serves a single object, whose id ends in that suffix. */
  NameCounter(String name, String suffix) {
    this.name = name;
    this.suffix = suffix;
  }

  public String name() {
    return name;
  }

  /** The serial number of a new object, from 1. */
  public long next() {
    return count.incrementAndGet();
  }

  /** An object's id in the trace: {@code x} for the first, then {@code x#2} and so on. */
  public String id(long serial) {
    if (!suffix.isEmpty()) {
      return name + suffix;
    }
    return serial == 1 && name.indexOf('#') < 0 ? name : name + "#" + serial;
  }

  /**
   * The line that is creating an object, or null if it is neither traced nor sampled.
   *
   * @param tracedSite the call site, if the trace has it
   */
  public @Nullable String sampleCallSite(long serial, @Nullable String tracedSite) {
    String callSite;
    if (tracedSite != null) {
      callSite = tracedSite;
    } else if (serial <= ALWAYS_SAMPLED || serial % SAMPLE_PERIOD == 0) {
      callSite = CallSites.callerLine();
    } else {
      return null;
    }
    if (callSites.size() < MAX_CALL_SITES) {
      callSites.add(callSite);
    }
    return callSite;
  }

  /** Says where an object was created, as in {@code made at Main.java:12}. */
  public String describeCreation(@Nullable String callSite) {
    return callSite != null
        ? "made at " + callSite
        : "made where others of that name were, at " + String.join(" or ", callSites);
  }
}
