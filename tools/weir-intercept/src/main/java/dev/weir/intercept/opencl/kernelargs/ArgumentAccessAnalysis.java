package dev.weir.intercept.opencl.kernelargs;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Says which arguments a kernel reads and which it writes: by what the user has stated, then by
 * what its code does, and then by its qualifiers. Safe for many threads.
 */
public final class ArgumentAccessAnalysis {
  /** A source's kernels, or why it has none. */
  private record Analysis(Map<String, List<Parameter>> kernels, String excuse) {}

  private static final int MOST_KEPT = 64;
  private static final int MOST_NOTES = 10;

  private final ArgumentOverrides statements;
  private final AnalysisCache cache;
  private final LinkedHashMap<ProgramSource, Analysis> recent =
      new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, String> guesses = new TreeMap<>();
  private final Set<String> launched = new HashSet<>();
  private @Nullable Clang clang;

  /** Keeps what it learns in a folder, for later runs. */
  public ArgumentAccessAnalysis(ArgumentOverrides statements, Path cacheFolder) {
    this.statements = statements;
    cache = new AnalysisCache(cacheFolder);
  }

  /** Takes the parameters as the driver describes them, and gives as many. */
  public synchronized List<Parameter> of(
      String kernel, ProgramOrigin code, List<Parameter> declared) {
    var sayings = new ArrayList<@Nullable List<Parameter>>();
    String excuse = "its source was not seen";
    if (code instanceof ProgramOrigin.Binary binary) {
      sayings.add(cache.read(key(binary)).get(kernel));
    }
    List<ProgramSource> sources =
        code instanceof ProgramOrigin.Sources some ? some.sources() : List.of();
    for (ProgramSource source : sources) {
      Analysis analysis = analyse(source);
      sayings.add(analysis.kernels.get(kernel));
      excuse = analysis.excuse;
    }
    var parameters = new ArrayList<>(declared);
    for (ProgramSource source : sources) {
      if (sayings.stream().allMatch(saying -> saying == null || saying.size() != declared.size())) {
        fill(parameters, Qualifiers.fromText(source.text(), kernel));
      }
    }
    for (List<Parameter> saying : sayings) {
      if (saying != null && saying.size() == declared.size()) {
        for (int i = 0; i < parameters.size(); i++) {
          parameters.set(i, saying.get(i).or(parameters.get(i)));
        }
      }
    }
    statements.apply(kernel, parameters);
    launched.add(kernel);
    if (parameters.stream().map(Parameter::direction).anyMatch(ArgumentAccessAnalysis::isGuess)) {
      guesses.putIfAbsent(kernel, excuse);
    }
    return List.copyOf(parameters);
  }

  /** A program that keeps its binaries comes back with one of those, and no source. */
  public synchronized void rememberBinary(ProgramOrigin.Binary binary, ProgramOrigin code) {
    var kernels = new HashMap<String, List<Parameter>>();
    if (code instanceof ProgramOrigin.Sources some) {
      some.sources().forEach(source -> kernels.putAll(analyse(source).kernels));
    }
    if (!kernels.isEmpty()) {
      cache.write(key(binary), kernels);
    }
  }

  /** Why the directions of these kernels are guesses, for those of which any is. */
  public synchronized List<String> explain(List<String> kernels) {
    return kernels.stream()
        .distinct()
        .filter(guesses::containsKey)
        .limit(MOST_NOTES)
        .map(
            kernel ->
                "which arguments `%s` writes is a guess, since %s; --kernel-args FILE can state it"
                    .formatted(kernel, guesses.get(kernel)))
        .toList();
  }

  /** Whether a command of this name is a kernel that has been asked about. */
  public synchronized boolean isKernel(String name) {
    return launched.contains(name);
  }

  /** The statements that applied to nothing. */
  public synchronized List<String> unusedStatements() {
    return statements.unused();
  }

  private static boolean isGuess(AccessMode direction) {
    return direction == AccessMode.UNKNOWN || direction == AccessMode.UNTYPED;
  }

  private static void fill(List<Parameter> parameters, List<Parameter> from) {
    for (int i = 0; i < parameters.size() && from.size() == parameters.size(); i++) {
      parameters.set(i, parameters.get(i).or(from.get(i)));
    }
  }

  private static String key(ProgramOrigin.Binary binary) {
    return AnalysisCache.key(List.of("binary", Long.toString(binary.hash())));
  }

  private Analysis analyse(ProgramSource source) {
    Analysis analysis = recent.get(source);
    if (analysis == null) {
      try {
        analysis =
            new Analysis(
                compile(source),
                "it hands a pointer to code that cannot be followed, or depends on a macro that only the device's compiler knows");
      } catch (IOException failure) {
        analysis = new Analysis(Map.of(), String.valueOf(failure.getMessage()));
      }
      recent.put(source, analysis);
      if (recent.size() > MOST_KEPT) {
        recent.pollFirstEntry();
      }
    }
    return analysis;
  }

  private Map<String, List<Parameter>> compile(ProgramSource source) throws IOException {
    if (clang == null) {
      clang = Clang.find(System.getenv());
    }
    List<String> inputs = clang.inputs(source);
    String key = AnalysisCache.key(inputs);
    Map<String, List<Parameter>> kernels = cache.read(key);
    if (kernels.isEmpty()) {
      kernels = inEveryDialect(clang, source, MacroVariant.of(inputs.getLast(), source.options()));
      cache.write(key, kernels);
    }
    return kernels;
  }

  /** A dialect that does not compile is taken to be no device's, unless none does. */
  private static Map<String, List<Parameter>> inEveryDialect(
      Clang clang, ProgramSource source, MacroVariant.Choice choice) throws IOException {
    var kernels = new HashMap<String, List<Parameter>>();
    IOException first = null;
    for (MacroVariant dialect : choice.dialects()) {
      try {
        new PointerFlow(IrFunction.parse(clang.compile(source, dialect)))
            .kernels()
            .forEach((name, found) -> kernels.merge(name, found, ArgumentAccessAnalysis::agreed));
      } catch (Clang.RejectedException failure) {
        first = first == null ? failure : first;
      }
    }
    if (first != null && kernels.isEmpty()) {
      throw first;
    }
    if (!choice.exhaustive()) {
      kernels.replaceAll((_, parameters) -> parameters.stream().map(Parameter::doubted).toList());
    }
    return kernels;
  }

  private static List<Parameter> agreed(List<Parameter> one, List<Parameter> other) {
    return one.size() != other.size()
        ? List.of()
        : IntStream.range(0, one.size())
            .mapToObj(i -> one.get(i).agreedWith(other.get(i)))
            .toList();
  }
}
