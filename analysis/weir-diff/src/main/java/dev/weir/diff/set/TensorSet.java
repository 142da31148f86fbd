package dev.weir.diff.set;

import dev.weir.dump.format.Provenance;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.data.StoredTensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tensors of a file, a folder or a run, of which only the headers have been read. Immutable.
 */
public final class TensorSet {
  private final List<TensorEntry> entries;

  private final List<String> warnings;

  private final Path path;
  private final List<TensorEntry> unread;
  private final Map<String, String> items;
  private final Map<TensorEntry.RunPosition, TensorOrigin> origins;
  private final RunSetup setup;
  private final int firstStep;
  private final int declaredRanks;
  private final boolean oneStep;
  private final boolean oneRank;
  private final boolean oneName;

  private TensorSet(Builder builder) {
    path = builder.path;
    entries = builder.entries.stream().sorted(TensorEntry.ORDER).toList();
    unread = List.copyOf(builder.unread);
    warnings = List.copyOf(builder.warnings);
    items = Collections.unmodifiableMap(new LinkedHashMap<>(builder.items));
    origins = new HashMap<>(builder.origins);
    setup = new RunSetup(builder.setups);
    firstStep = builder.firstStep;
    declaredRanks = builder.declaredRanks;
    oneStep = builder.oneStep;
    oneRank = builder.oneRank;
    oneName =
        entries.stream().filter(TensorEntry::isReadable).map(TensorEntry::name).distinct().count()
            <= 1;
  }

  private TensorSet(TensorSet original, List<TensorEntry> entries, List<TensorEntry> unread) {
    path = original.path;
    this.entries = entries;
    this.unread = unread;
    warnings = original.warnings;
    items = original.items;
    origins = original.origins;
    setup = original.setup;
    firstStep = original.firstStep;
    declaredRanks = original.declaredRanks;
    oneStep = original.oneStep;
    oneRank = original.oneRank;
    oneName = original.oneName;
  }

  /** A set of one tensor. Messages show {@code name} in place of a path. */
  public static TensorSet of(String name, StoredTensor tensor) {
    var builder = new Builder(Path.of(name));
    builder.add(
        new TensorEntry(
            "tensor",
            new TensorEntry.RunPosition(null, null, 0),
            new TensorEntry.Elements(tensor, null),
            Provenance.NONE));
    return builder.build();
  }

  /** The path that the user gave. */
  public Path path() {
    return path;
  }

  /** The tensors, in execution order. */
  public List<TensorEntry> entries() {
    return entries;
  }

  /**
   * The files, archive members and byte ranges that were not read. Each is {@link
   * TensorEntry.Unreadable}. A tensor of an unsupported type is among the {@link #entries()}
   * instead, because its counterpart in the other set may be readable.
   */
  public List<TensorEntry> unread() {
    return unread;
  }

  /** Reasons why tensors may be missing from the set. */
  public List<String> warnings() {
    return warnings;
  }

  /** The items that the program put in its dump, or a file's plain values, each as text. */
  public Map<String, String> items() {
    return items;
  }

  /** Where a tensor of a file comes from; null for one of a run. */
  public @Nullable TensorOrigin originOf(TensorEntry entry) {
    return origins.get(entry.position());
  }

  /** The settings and state with which each step ran, as far as the dump describes them. */
  public RunSetup setup() {
    return setup;
  }

  /** The number that the tool which wrote the set gives to the first step. */
  public int firstStep() {
    return firstStep;
  }

  /** Whether the path names a single step of a run. */
  public boolean isOneStep() {
    return oneStep;
  }

  /** Whether the path names a single rank of a run. */
  public boolean isOneRank() {
    return oneRank;
  }

  /** Whether it has exactly one entry, apart from arrays of strings. */
  public boolean hasOneTensor() {
    return entries().stream().filter(entry -> !entry.isStrings()).limit(2).count() == 1;
  }

  /** Whether all readable tensors had the same name before any {@link #select selection}. */
  public boolean hasOneName() {
    return oneName;
  }

  /**
   * The subset with the given names and steps. Unread input is selected by step only, and an entry
   * with no step belongs to every step.
   *
   * @param steps null for all steps
   */
  public TensorSet select(Predicate<String> names, @Nullable IntPredicate steps) {
    Predicate<TensorEntry> inSelectedStep =
        entry -> {
          Integer step = entry.position().step();
          return steps == null || step == null || steps.test(step);
        };
    return new TensorSet(
        this,
        entries.stream().filter(inSelectedStep.and(entry -> names.test(entry.name()))).toList(),
        unread.stream().filter(inSelectedStep).toList());
  }

  /** A set with other tensors, which must be in execution order. */
  public TensorSet withEntries(List<TensorEntry> others) {
    return new TensorSet(this, List.copyOf(others), unread);
  }

  /** The subset without the tensors that only explain differences, such as optimizer state. */
  public TensorSet withoutState() {
    return new TensorSet(
        this, entries.stream().filter(entry -> !entry.provenance().isState()).toList(), unread);
  }

  /**
   * A set in which all the shards of a tensor are one {@link ShardedTensor} entry. PyTorch's parts
   * stay as they are, since each belongs in its own rank's lineage.
   */
  public TensorSet gatherShards() {
    return gather(entry -> !ShardGatherer.isPlaced(entry));
  }

  /**
   * The same, and also for the DTensors that the program dumped and another set spreads otherwise.
   */
  public TensorSet gatherShardsAgainst(TensorSet other) {
    Predicate<TensorEntry> spreadOtherwise =
        ShardGatherer.spreadDifferently(entries, other.entries);
    return gather(spreadOtherwise.or(entry -> !ShardGatherer.isPlaced(entry)));
  }

  private TensorSet gather(Predicate<TensorEntry> chosen) {
    return new TensorSet(this, ShardGatherer.gather(entries, chosen, oneRank), unread);
  }

  /** The number of ranks that the run says it has, or 0 if the set is not a whole run that does. */
  public int declaredRanks() {
    return oneRank ? 0 : declaredRanks;
  }

  /** The unreadable tensors, followed by the {@link #unread()} input that a filter accepts. */
  public List<TensorEntry> allUnread(NameFilter names) {
    var filter = new UnreadFilter(names);
    return Stream.concat(
            entries.stream().filter(entry -> !entry.isReadable()),
            unread.stream().filter(entry -> filter.accepts(entry.names())))
        .toList();
  }

  /** Accumulates a set. Not thread-safe. */
  public static final class Builder {
    private final Path path;
    private final List<TensorEntry> entries = new ArrayList<>();
    private final List<TensorEntry> unread = new ArrayList<>();
    private final List<String> warnings = new ArrayList<>();
    private final Map<String, String> items = new LinkedHashMap<>();
    private final Map<TensorEntry.RunPosition, TensorOrigin> origins = new HashMap<>();
    private final Map<RunSetup.Key, StepSetup> setups = new LinkedHashMap<>();
    private int firstStep = 1;
    private int declaredRanks;
    private boolean oneStep;
    private boolean oneRank;

    /** Starts an empty set for the path that the user gave. */
    public Builder(Path path) {
      this.path = path;
    }

    /** The number of tensors added so far. */
    public int size() {
      return entries.size();
    }

    /** Adds a tensor. Tensors may be added in any order. */
    public void add(TensorEntry entry) {
      entries.add(entry);
    }

    /** Adds a tensor, which must have a position of its own if it has an origin. */
    public void add(TensorEntry entry, @Nullable TensorOrigin origin) {
      add(entry);
      if (origin != null) {
        origins.put(entry.position(), origin);
      }
    }

    /** Adds input that was not read, after all that has been added before. */
    public void addUnread(
        String name,
        @Nullable Integer step,
        @Nullable Integer rank,
        TensorEntry.Unreadable content) {
      addUnread(
          new TensorEntry(
              name,
              new TensorEntry.RunPosition(step, rank, unread.size()),
              content,
              Provenance.NONE));
    }

    /** Adds unread input that already has its position. */
    public void addUnread(TensorEntry entry) {
      unread.add(entry);
    }

    /** Adds a reason why tensors may be missing. */
    public void warn(String warning) {
      warnings.add(warning);
    }

    /** Adds a plain value, as text. */
    public void putItem(String key, String value) {
      items.put(key, value);
    }

    /** Adds the set-up of a step. */
    public void putSetup(RunSetup.Key step, StepSetup setup) {
      setups.put(step, setup);
    }

    /** Sets the number of the first step, which is 1 by default. */
    public void setFirstStep(int step) {
      firstStep = step;
    }

    /** Sets the number of ranks that the run says it has. */
    public void setDeclaredRanks(int ranks) {
      declaredRanks = ranks;
    }

    /** Records whether the path names a single step of a run. */
    public void setOneStep(boolean single) {
      oneStep = single;
    }

    /**
     * Records whether the path names a single rank, so that no other rank's shards are expected.
     */
    public void setOneRank(boolean single) {
      oneRank = single;
    }

    /** The set as it stands. Later changes to the builder do not affect it. */
    public TensorSet build() {
      return new TensorSet(this);
    }
  }
}
