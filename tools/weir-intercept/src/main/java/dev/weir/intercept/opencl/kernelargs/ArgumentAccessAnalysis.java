package dev.weir.intercept.opencl.kernelargs;

import dev.weir.base.cache.LruCache;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Determines which arguments a kernel reads and which it writes. The user's overrides take
 * precedence, then the analysis of its code, and then its qualifiers. Safe for many threads.
 */
public final class ArgumentAccessAnalysis {
  /** A source's kernels, or why it has none. */
  private record SourceAnalysis(Map<String, List<KernelParameter>> kernels, String reason) {}

  private static final int MAX_KEPT = 64;
  private static final int MAX_NOTES = 10;

  private final ArgumentOverrides overrides;
  private final AnalysisCache cache;
  private final LruCache<ProgramSource, SourceAnalysis> recent = new LruCache<>(MAX_KEPT);
  private final Map<String, String> reasonsForGuesses = new TreeMap<>();
  private final Set<String> launched = new HashSet<>();
  private @Nullable Clang clang;

  /** Keeps what it learns in a folder, for later runs. */
  public ArgumentAccessAnalysis(ArgumentOverrides overrides, Path cacheFolder) {
    this.overrides = overrides;
    cache = new AnalysisCache(cacheFolder);
  }

  /**
   * Takes the parameters as the driver describes them, and returns them with their access modes.
   */
  public synchronized List<KernelParameter> parametersOf(
      String kernel, ProgramOrigin origin, List<KernelParameter> declared) {
    var candidates = new ArrayList<@Nullable List<KernelParameter>>();
    String reason = "its source was not seen";
    if (origin instanceof ProgramOrigin.FromBinary binary) {
      candidates.add(cache.read(key(binary)).get(kernel));
    }
    List<ProgramSource> sources =
        origin instanceof ProgramOrigin.FromSources some ? some.sources() : List.of();
    for (ProgramSource source : sources) {
      SourceAnalysis analysis = analyse(source);
      candidates.add(analysis.kernels.get(kernel));
      reason = analysis.reason;
    }
    var parameters = new ArrayList<>(declared);
    for (ProgramSource source : sources) {
      if (candidates.stream()
          .allMatch(candidate -> candidate == null || candidate.size() != declared.size())) {
        fillGaps(parameters, Qualifiers.fromText(source.text(), kernel));
      }
    }
    for (List<KernelParameter> candidate : candidates) {
      if (candidate != null && candidate.size() == declared.size()) {
        for (int i = 0; i < parameters.size(); i++) {
          parameters.set(i, candidate.get(i).or(parameters.get(i)));
        }
      }
    }
    overrides.apply(kernel, parameters);
    launched.add(kernel);
    if (parameters.stream().map(KernelParameter::mode).anyMatch(ArgumentAccessAnalysis::isGuess)) {
      reasonsForGuesses.putIfAbsent(kernel, reason);
    }
    return List.copyOf(parameters);
  }

  /**
   * Stores a source's analysis under its binary, which the program may load later with no source.
   */
  public synchronized void rememberBinary(ProgramOrigin.FromBinary binary, ProgramOrigin origin) {
    var kernels = new HashMap<String, List<KernelParameter>>();
    if (origin instanceof ProgramOrigin.FromSources some) {
      some.sources().forEach(source -> kernels.putAll(analyse(source).kernels));
    }
    if (!kernels.isEmpty()) {
      cache.write(key(binary), kernels);
    }
  }

  /** For each of these kernels that has a guessed access mode, the reason. */
  public synchronized List<String> explainGuesses(List<String> kernels) {
    return kernels.stream()
        .distinct()
        .filter(reasonsForGuesses::containsKey)
        .limit(MAX_NOTES)
        .map(
            kernel ->
                "which arguments `%s` writes is a guess, since %s; --kernel-args FILE can state it"
                    .formatted(kernel, reasonsForGuesses.get(kernel)))
        .toList();
  }

  /** Whether a command of this name is a kernel that has been launched. */
  public synchronized boolean isKernel(String name) {
    return launched.contains(name);
  }

  /** A note for each override that matched no argument. */
  public synchronized List<String> unusedOverrides() {
    return overrides.unused();
  }

  private static boolean isGuess(AccessMode mode) {
    return mode == AccessMode.UNKNOWN || mode == AccessMode.UNTYPED;
  }

  private static void fillGaps(List<KernelParameter> parameters, List<KernelParameter> from) {
    for (int i = 0; i < parameters.size() && from.size() == parameters.size(); i++) {
      parameters.set(i, parameters.get(i).or(from.get(i)));
    }
  }

  private static String key(ProgramOrigin.FromBinary binary) {
    return AnalysisCache.key(List.of("binary", Long.toString(binary.hash())));
  }

  private SourceAnalysis analyse(ProgramSource source) {
    SourceAnalysis analysis = recent.get(source);
    if (analysis == null) {
      try {
        analysis =
            new SourceAnalysis(
                compile(source),
                "it hands a pointer to code that cannot be followed, or depends on a macro that only the device's compiler knows");
      } catch (IOException failure) {
        analysis = new SourceAnalysis(Map.of(), String.valueOf(failure.getMessage()));
      }
      recent.put(source, analysis);
    }
    return analysis;
  }

  private Map<String, List<KernelParameter>> compile(ProgramSource source) throws IOException {
    if (clang == null) {
      clang = Clang.find(System.getenv());
    }
    List<String> inputs = clang.inputs(source);
    String key = AnalysisCache.key(inputs);
    Map<String, List<KernelParameter>> kernels = cache.read(key);
    if (kernels.isEmpty()) {
      kernels =
          compileEveryVariant(clang, source, MacroVariant.of(inputs.getLast(), source.options()));
      cache.write(key, kernels);
    }
    return kernels;
  }

  /** A variant that does not compile is assumed not to be the device's, unless none compiles. */
  private static Map<String, List<KernelParameter>> compileEveryVariant(
      Clang clang, ProgramSource source, MacroVariant.VariantSet variantSet) throws IOException {
    var kernels = new HashMap<String, List<KernelParameter>>();
    IOException first = null;
    for (MacroVariant variant : variantSet.variants()) {
      try {
        new PointerFlow(IrFunction.parse(clang.compile(source, variant)))
            .kernels()
            .forEach((name, found) -> kernels.merge(name, found, ArgumentAccessAnalysis::merge));
      } catch (Clang.CompileErrorException failure) {
        first = first == null ? failure : first;
      }
    }
    if (first != null && kernels.isEmpty()) {
      throw first;
    }
    if (!variantSet.exhaustive()) {
      kernels.replaceAll(
          (_, parameters) -> parameters.stream().map(KernelParameter::asGuess).toList());
    }
    return kernels;
  }

  private static List<KernelParameter> merge(
      List<KernelParameter> one, List<KernelParameter> other) {
    return one.size() != other.size()
        ? List.of()
        : IntStream.range(0, one.size()).mapToObj(i -> one.get(i).merge(other.get(i))).toList();
  }
}
