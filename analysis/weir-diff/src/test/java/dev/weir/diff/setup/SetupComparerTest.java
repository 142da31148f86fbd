package dev.weir.diff.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.DescribedRun;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only what is known to change the function that is computed has the effect {@code RESULT}. */
class SetupComparerTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          Adam  | 'lr':0.001           | Adam    | 'lr':0.002            | RESULT lr 0.001 0.002
          Adam  | 'lr':0.001           | Adam    | 'lr':0.0010000000475  | ""
          Adam  | 'weight_decay':0     | Adam    | 'weight_decay':0.0    | ""
          Adam  | 'betas':[0.9,0.99]   | Adam    | 'betas':[0.8,0.99]    | RESULT betas (0.9, 0.99) (0.8, 0.99)
          Adam  | 'fused':null         | Adam    | 'fused':true          | ROUNDING fused None True
          Adam  | 'initial_lr':1e-5    | Adam    | 'initial_lr':2        | UNKNOWN initial_lr 1e-5 2
          Adam  | 'lr':1               | Adam    | 'lr':1,'newer':true   | ""
          Adam  | 'weight_decay':0     | AdamW   | 'weight_decay':0      | UNKNOWN class Adam AdamW
          Adam  | 'weight_decay':0.1   | AdamW   | 'weight_decay':0.1    | RESULT class Adam AdamW
          Adam  | 'lr':1               | SGD     | 'lr':1                | RESULT class Adam SGD
          AdamW | 'lr':1               | NpuAdam | 'lr':1                | UNKNOWN class AdamW NpuAdam
          """)
  void hyperparameters(
      String expectedClass, String expected, String actualClass, String actual, String wanted)
      throws IOException {
    assertThat(
            differences(optimizer(expectedClass, expected, ""), optimizer(actualClass, actual, "")))
        .isEqualTo(wanted);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          fc     | Norm        | 'eps':1e-6               | 'eps':1e-5               | RESULT eps 1e-6 1e-5
          unused | Norm        | 'eps':1e-6               | 'eps':1e-5               | UNKNOWN eps 1e-6 1e-5
          fc     | RMSNorm     | 'eps':null               | 'eps':1e-7               | UNKNOWN eps None 1e-7
          fc     | Dropout     | 'training':true,'p':0    | 'training':true,'p':0.1  | RESULT p 0 0.1
          fc     | Dropout     | 'training':false,'p':0   | 'training':false,'p':0.1 | UNKNOWN p 0 0.1
          fc     | Dropout     | 'training':true,'p':0.1  | 'training':false,'p':0.1 | RESULT training True False
          fc     | Dropout     | 'training':true,'p':0    | 'training':false,'p':0   | ""
          fc     | Linear      | 'training':true          | 'training':false         | ""
          fc     | ReLU        | 'inplace':true           | 'inplace':false          | ROUNDING inplace True False
          fc     | Conv2d      | 'dilation':1             | 'dilation':[1,1]         | ""
          fc     | Model       | 'config.theta':1         | 'config.theta':2         | UNKNOWN config.theta 1 2
          """)
  void attributes(String path, String className, String expected, String actual, String wanted)
      throws IOException {
    assertThat(differences(module(path, className, expected), module(path, className, actual)))
        .isEqualTo(wanted);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          'keys':['m'],'steps':3 | 'keys':[]              | RESULT state from 3 steps empty
          'keys':['m'],'steps':3 | 'keys':['m'],'steps':1 | RESULT state from 3 steps from 1 step
          'keys':['m']           | 'keys':[]              | RESULT state m empty
          'keys':['m'],'steps':0 | 'keys':[]              | ""
          """)
  void optimizerState(String expected, String actual, String wanted) throws IOException {
    assertThat(differences(optimizer("Adam", "", expected), optimizer("Adam", "", actual)))
        .isEqualTo(wanted);
  }

  @Test
  void stateThatWasZeroedDiffersAndStateThatWasRoundedDoesNot() throws IOException {
    String setup = optimizer("Adam", "", "'keys':['m'],'steps':3");
    Path expected = run("e", "fc").tensor("fc.w.state.m", "state", "fc", 1).endStep(setup).path();
    Path rounded =
        run("r", "fc").tensor("fc.w.state.m", "state", "fc", 1.01f).endStep(setup).path();
    Path zeroed = run("z", "fc").tensor("fc.w.state.m", "state", "fc", 0).endStep(setup).path();

    assertThat(text(compare(expected, rounded).setup())).isEmpty();
    assertThat(text(compare(expected, zeroed).setup())).isEqualTo("RESULT m not zero all zeros");
  }

  @Test
  void aParameterOutsideTheOptimizerIsCertainOnlyIfNoCopyOfItMayBeInside() throws IOException {
    String held = optimizer("SGD", "", "");
    String copied = held.replace("fc.w", "optimizer.0");

    assertThat(differences(held, "'frozen':['fc.w']"))
        .isEqualTo("RESULT updated by SGD group 0 nothing (frozen)");
    String withoutGradient = held.replace("'class'", "'without_gradient':['fc.w'],'class'");
    assertThat(differences(held, withoutGradient)).startsWith("UNKNOWN").endsWith("(no gradient)");
    assertThat(differences(held, withoutGradient + ",'frozen':['fc.w']"))
        .isEqualTo("RESULT updated by SGD group 0 nothing (frozen)");
    assertThat(differences(held, copied + ",'unoptimized':['fc.w']")).startsWith("UNKNOWN");
    assertThat(differences(held, held.replace("'class'", "'skipped':true,'class'")))
        .isEqualTo("UNKNOWN updated by SGD group 0 nothing (the GradScaler skipped the step)");
  }

  @Test
  void groupsAreMatchedByTheirParametersAndNotByTheirOrder() throws IOException {
    String first = "{'hyperparameters':{'lr':1},'parameters':['fc.w']}";
    String second = "{'hyperparameters':{'lr':2},'parameters':['fc.b']}";
    String optimizer = "'optimizers':[{'class':'SGD','groups':[%s,%s]}]";

    assertThat(differences(optimizer.formatted(first, second), optimizer.formatted(second, first)))
        .isEmpty();
  }

  @Test
  void aRenamedModuleIsComparedWithItsCounterpart() throws IOException {
    Path expected = run("e", "fc").endStep(module("fc", "Norm", "'eps':1")).path();
    Path actual = run("a", "ln").endStep(module("ln", "FusedNorm", "'eps':2")).path();

    Comparison comparison =
        SampleFiles.compare(CompareOptions.STANDARD.with(Rename.of("^ln", "fc")), expected, actual);

    assertThat(text(comparison.setup())).isEqualTo("RESULT eps 1 2; UNKNOWN class Norm FusedNorm");
  }

  @Test
  void settingsAndVersionsOnlyRoundAndAreListedOnceAtTheirFirstStep() throws IOException {
    DescribedRun expected = new DescribedRun(folder.resolve("e"));
    DescribedRun actual = new DescribedRun(folder.resolve("a"));
    for (String autocast : List.of("off", "bfloat16", "float16")) {
      expected.tensor("x", "input", "", 1).endStep("'settings':{'autocast':'off'}");
      actual
          .tensor("x", "input", "", 1)
          .endStep("'versions':{'torch':'3'},'settings':{'autocast':'" + autocast + "'}");
    }

    List<SetupDifference> found = compare(expected.path(), actual.path()).setup();

    assertThat(text(found)).isEqualTo("ROUNDING torch 2 3; ROUNDING autocast off bfloat16");
    assertThat(found).extracting(SetupDifference::step).containsExactly(1, 2);
  }

  @Test
  void theRandomStateIsListedOnlyIfSomeTensorDiffers() throws IOException {
    String state = "'random':{'cpu':'%s'}";
    Path expected = run("e", "fc").tensor("x", "input", "", 1).endStep(state.formatted("a")).path();
    Path same = run("s", "fc").tensor("x", "input", "", 1).endStep(state.formatted("b")).path();
    Path other = run("o", "fc").tensor("x", "input", "", 2).endStep(state.formatted("b")).path();

    assertThat(compare(expected, same).setup()).isEmpty();
    assertThat(text(compare(expected, other).setup())).isEqualTo("UNKNOWN random state a b");
  }

  @Test
  void aDumpWithNoSetupYieldsNothingAndADamagedOneIsAnError() throws IOException {
    Path expected = run("e", "fc").endStep(optimizer("SGD", "'lr':1", "")).path();
    Path actual = run("a", "fc").endStep("'modules':[{'class':3}]").path();

    assertThatThrownBy(() -> compare(expected, actual))
        .hasMessageContaining("setup.json: field `modules[0].class` must be a string");
    Files.delete(actual.resolve("rank0/dump/step1/setup.json"));
    assertThat(compare(expected, actual).setup()).isEmpty();
    assertThat(compare(expected, actual).unread()).isEmpty();
  }

  @Test
  void aStepTellsItsPrecisionLossScaleAndHyperparameters() throws IOException {
    String tf32 = "'settings':{'autocast':'off','float32_convolution':'tfloat32'},";
    Path run =
        run("r", "fc")
            .endStep(tf32 + module("fc", "Linear", ""))
            .endStep(tf32 + module("fc", "Conv2d", ""))
            .endStep(
                "'settings':{'autocast':'bfloat16','float32_matmul':'tfloat32'},'loss_scales':[8,4],"
                    + optimizer("Adam", "'betas':[0.5,0.75]", ""))
            .path();

    var setup = TensorSetReader.read(run).setup();
    StepSetup last = setup.of(3, 0);

    assertThat(setup.of(1, 0).coarsestPrecision()).isEmpty();
    assertThat(setup.of(2, 0).coarsestPrecision()).contains("tfloat32");
    assertThat(last.coarsestPrecision()).contains("bfloat16");
    assertThat(last.lossScale()).isEqualTo(4);
    assertThat(last.groupOf("fc.w").orElseThrow().number("betas", 1)).hasValue(0.75);
    assertThat(setup.of(4, 0).isKnown()).isFalse();
  }

  @Test
  void aCheckpointsParameterGroupsAreCompared() {
    String key = "optimizer/param_groups/0/";

    assertThat(
            text(
                CheckpointComparer.compare(
                    Map.of(key + "lr", "1.0E-4", key + "params/0", "0", "epoch", "1"),
                    Map.of(key + "lr", "2.0E-4", key + "params/0", "1", "epoch", "2"))))
        .isEqualTo("RESULT lr 0.0001 0.0002");
  }

  private String differences(String expectedSetup, String actualSetup) throws IOException {
    Path pair = Files.createTempDirectory(folder, "pair").getFileName();
    return text(
        compare(
                run(pair + "/e", "fc").endStep(expectedSetup).path(),
                run(pair + "/a", "fc").endStep(actualSetup).path())
            .setup());
  }

  private DescribedRun run(String name, String module) throws IOException {
    return new DescribedRun(folder.resolve(name))
        .tensor(module + ".w", "parameter", module, 1)
        .tensor(module + ".output", "output", module, 2)
        .tensor(module + ".w.updated", "updated", module, 3);
  }

  private static Comparison compare(Path expected, Path actual) throws IOException {
    return SampleFiles.compare(CompareOptions.STANDARD, expected, actual);
  }

  private static String optimizer(String className, String hyperparameters, String state) {
    return "'optimizers':[{'class':'%s','groups':[{'hyperparameters':{%s},'parameters':['fc.w']}],'state':[%s]}]"
        .formatted(
            className,
            hyperparameters,
            state.isEmpty() ? "" : "{" + state + ",'parameters':['fc.w']}");
  }

  private static String module(String path, String className, String attributes) {
    return "'modules':[{'class':'%s','attributes':{%s},'paths':['%s']}]"
        .formatted(className, attributes, path);
  }

  private static String text(List<SetupDifference> differences) {
    return differences.stream()
        .map(
            each -> each.effect() + " " + each.name() + " " + each.expected() + " " + each.actual())
        .collect(Collectors.joining("; "));
  }
}
