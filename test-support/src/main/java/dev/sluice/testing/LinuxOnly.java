package dev.sluice.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.commons.support.AnnotationSupport;

/** Skips a test or a class on other systems, and prints why. Maven would only count a test that JUnit disables. */
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(LinuxOnly.Condition.class)
public @interface LinuxOnly {

    /** What the test uses, such as "sh" or "SIGTERM". */
    String value();

    /** Applies the annotation. */
    final class Condition implements ExecutionCondition {

        @Override
        public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
            return AnnotationSupport.findAnnotation(context.getElement(), LinuxOnly.class)
                    .filter(annotation -> !OS.LINUX.isCurrentOs())
                    .map(annotation -> skip(context, annotation.value()))
                    .orElseGet(() -> ConditionEvaluationResult.enabled("This system has what the test uses"));
        }

        private static ConditionEvaluationResult skip(ExtensionContext context, String used) {
            String name = context.getRequiredTestClass().getSimpleName()
                    + context.getTestMethod()
                            .map(method -> "." + method.getName())
                            .orElse("");
            String message = name + " runs on Linux only, since it uses " + used;
            System.err.println("Skipped: " + message);
            return ConditionEvaluationResult.disabled(message);
        }
    }
}
