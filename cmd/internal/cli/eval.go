package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

type evalCommand struct {
	requestFlags
	old, format             string
	user                    authenticationv1.UserInfo
	authorizer, subresource string
	delete                  bool
}

func newEvalCommand() *cobra.Command {
	var e evalCommand
	cmd := &cobra.Command{
		Use:   "eval -p PATH FILE...",
		Short: "Mutate and then validate objects, with no cluster",
		Long: `Eval answers as the API server would. Expressions see each object with the
server's defaults; what is printed is the input with the mutations' changes.
It exits with 1 if an object is denied.`,
		Example: `  admitc eval -p policies -e prod deployment.yaml
  admitc eval -p policies --old stored.yaml --user alice --group dev edited.yaml`,
		Args: needs("FILE"),
		RunE: e.run,
	}
	e.register(cmd)
	cmd.Flags().StringVar(&e.old, "old", "", "a `FILE` with the stored objects, which makes the requests UPDATEs")
	cmd.Flags().BoolVar(&e.delete, "delete", false, "ask to delete the objects")
	cmd.Flags().StringVar(&e.user.Username, "user", "", "the requesting user's `NAME`")
	cmd.Flags().StringArrayVar(&e.user.Groups, "group", nil, "the `NAME` of one of the user's groups; may be repeated")
	cmd.Flags().Var(&choice{&e.authorizer, []string{"allow", "deny"}}, "authorizer", "the answer to every question that a rule asks the authorizer")
	cmd.Flags().Var(&choice{&e.subresource, []string{ir.Status}}, "subresource", "the subresource that the UPDATEs go to")
	cmd.MarkFlagsMutuallyExclusive("old", "delete")
	addChoice(cmd, &e.format, "output", "o", "the format of the results", "text", "json", "yaml")
	return cmd
}

func (e *evalCommand) run(cmd *cobra.Command, files []string) error {
	request, err := e.request(cmd, files, []string{e.old})
	if err != nil {
		return err
	}
	if request.Delete = e.delete; e.user.Username != "" {
		request.User = &e.user
	} else if len(e.user.Groups) > 0 {
		return wrongCall(cmd, errors.New("--group needs --user"))
	}
	if request.Subresource = e.subresource; e.subresource != "" && e.old == "" {
		return wrongCall(cmd, errors.New("--subresource needs --old"))
	}
	if e.authorizer != "" {
		request.Authorize = admit.Answering(e.authorizer == "allow")
	}
	admitter, err := e.admitter(cmd)
	if err == nil {
		request.Inventory, err = e.inventory(cmd, request, admitter)
	}
	if err != nil {
		return err
	}
	if request.Inventory != nil && len(e.inventoryFiles) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: some rules read other objects, and without --inventory they find none")
	}
	inputs, err := readObjects(cmd, files, e.exclude...)
	var stored objectFiles
	if err == nil && e.old != "" {
		stored, err = readObjects(cmd, []string{e.old})
	}
	if err != nil {
		return err
	}
	admissions, err := e.admit(cmd, admitter, request, inputs, stored.objects)
	if err != nil {
		return err
	}
	return e.write(cmd, admissions)
}

type objectFiles struct {
	sources []spec.Source
	objects []manifest.Object
}

func readObjects(cmd *cobra.Command, paths []string, exclude ...string) (files objectFiles, err error) {
	if files.sources, err = build.Read(paths, cmd.InOrStdin(), exclude...); err != nil {
		return files, err
	}
	objects, problems := manifest.ReadAll(files.sources)
	if err := printDiagnostics(cmd, files.sources, problems); err != nil {
		return files, err
	}
	files.objects = slices.DeleteFunc(objects, func(o manifest.Object) bool { return manifest.RefOf(o.Content).IsToolConfiguration() })
	if len(files.objects) == 0 {
		return files, fmt.Errorf("there is no object in %s", strings.Join(paths, ", "))
	}
	return files, nil
}

func (e *evalCommand) admit(
	cmd *cobra.Command, admitter *admit.Admitter, request admit.Request, inputs objectFiles, stored []manifest.Object,
) (admissions report.Admissions, err error) {
	namespaces := manifest.Namespaces{}
	for _, input := range inputs.objects {
		namespaces.Add(input.Content)
	}
	var problems diag.List
	updates := 0
	for _, input := range inputs.objects {
		request.Object, request.Namespace = input.Content, namespaces.Of(input.Content, e.namespace)
		if request.OldObject = e.counterpart(input, stored); len(stored) == 1 && len(inputs.objects) == 1 {
			request.OldObject = stored[0].Content
		}
		if request.OldObject != nil {
			updates++
		}
		for _, field := range admitter.UnknownFields(input.Content) {
			problems.Warnf(diag.Schema, input.Pos, "%s: %s", manifest.RefOf(input.Content), field)
		}
		result, err := admitter.Admit(cmd.Context(), request)
		switch {
		case errors.Is(err, admit.ErrNoUser):
			return nil, fmt.Errorf("%s: %s: %w; name one with --user", input.Pos, manifest.RefOf(input.Content), err)
		case errors.Is(err, admit.ErrNoAuthorizer):
			return nil, fmt.Errorf("%s: %s: %w; give one with --authorizer", input.Pos, manifest.RefOf(input.Content), err)
		case err != nil:
			problems.Errorf(diag.Schema, input.Pos, "%s: %v", manifest.RefOf(input.Content), err)
		}
		admissions = append(admissions, report.Admission{Input: input, Result: result})
	}
	if len(stored) > 0 && updates == 0 {
		return nil, fmt.Errorf("no object in %s has the kind, namespace and name of an input", e.old)
	}
	return admissions, printDiagnostics(cmd, inputs.sources, problems)
}

// counterpart returns the stored object of the same kind, namespace and name, or nil.
func (e *evalCommand) counterpart(input manifest.Object, stored []manifest.Object) map[string]any {
	identity := func(object manifest.Object) manifest.Ref {
		ref := manifest.RefOf(object.Content)
		ref.UID, ref.Namespace = "", cmp.Or(ref.Namespace, e.namespace, "default")
		return ref
	}
	for _, old := range stored {
		if identity(old) == identity(input) {
			return old.Content
		}
	}
	return nil
}

func (e *evalCommand) write(cmd *cobra.Command, admissions report.Admissions) (err error) {
	denied := slices.ContainsFunc(admissions, func(a report.Admission) bool { return !a.Result.Allowed || e.strict && len(a.Result.Children) > 0 })
	switch e.format {
	case "json":
		err = admissions.JSON(cmd.OutOrStdout())
	case "yaml":
		// The stream may go straight to kubectl, which must not get a part of it.
		if _, err = io.WriteString(cmd.ErrOrStderr(), admissions.Objections()); err == nil && !denied {
			err = admissions.YAML(cmd.OutOrStdout())
		}
	default:
		err = admissions.Text(cmd.OutOrStdout())
	}
	if err == nil && denied {
		return errFindings
	}
	return err
}
