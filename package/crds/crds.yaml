apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: ansibleruns.ansible.crossplane.io
spec:
  group: ansible.crossplane.io
  names:
    kind: AnsibleRun
    listKind: AnsibleRunList
    plural: ansibleruns
    singular: ansiblerun
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='TeardownReady')].reason
      name: TEARDOWN
      type: string
    - jsonPath: .status.deletion.phase
      name: DELETION
      type: string
    - jsonPath: .status.deletion.blockedBy.reason
      name: BLOCKED-BY
      type: string
    - jsonPath: .status.atProvider.lastRun.currentTask
      name: TASK
      priority: 1
      type: string
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Ansible content that is applied while the object exists, and proven torn down
          before it goes.
        properties:
          spec:
            description: The desired state of an AnsibleRun.
            properties:
              deletionPolicy:
                default: Delete
                description: |-
                  Delete tears the external resource down with this object; Orphan leaves it.
                  It counts only while managementPolicies is ["*"].
                enum:
                - Orphan
                - Delete
                type: string
              forProvider:
                description: >-
                  What to run, where, and how to tear it down. Set one of playbookInline, roles,
                  playbook and playbooks.
                properties:
                  approval:
                    description: Whether an apply needs a person's word.
                    enum:
                    - Automatic
                    - Manual
                    nullable: true
                    type: string
                  executableInventory:
                    default: false
                    description: Whether the joined inventory is a script that prints one.
                    type: boolean
                  git:
                    description: A repository to run playbook or playbooks from.
                    nullable: true
                    properties:
                      directory:
                        description: >-
                          The folder to run in, whose ansible.cfg and requirements count. The default is
                          the repository's root.
                        nullable: true
                        type: string
                      interval:
                        description: "Follows ref: resolves it this often, and applies a new commit."
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                          rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                      ref:
                        description: |-
                          A branch, tag or commit; the default is HEAD. It is resolved to a commit once, and again when this field
                          is edited or the annotation crossplane.io/reconcile-requested-at changes.
                        nullable: true
                        type: string
                      url:
                        description: >-
                          The URL. A credential named .git-credentials, or one that is an SSH key, is
                          used to sign in.
                        type: string
                    required:
                    - url
                    type: object
                  inventories:
                    description: Inventories to read and join, in order.
                    items:
                      description: Where the content of a file comes from.
                      properties:
                        env:
                          description: "For Environment: the provider's environment variable that holds the content."
                          nullable: true
                          properties:
                            name:
                              description: The name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        fs:
                          description: "For Filesystem: the file, on the provider's disk, that holds the content."
                          nullable: true
                          properties:
                            path:
                              description: The path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        secretRef:
                          description: "For Secret: the key that holds the content."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object.
                              type: string
                            namespace:
                              description: The namespace of the object.
                              type: string
                          required:
                          - key
                          - name
                          - namespace
                          type: object
                        source:
                          description: |-
                            Secret, Environment or Filesystem, with the field of that name; or None for empty content.
                            Namespaced objects may use only Secret and None. InjectedIdentity is refused.
                          enum:
                          - None
                          - Secret
                          - InjectedIdentity
                          - Environment
                          - Filesystem
                          type: string
                      required:
                      - source
                      type: object
                    type: array
                  inventoryInline:
                    description: "The text of an inventory: INI, YAML or JSON. It follows those of inventories."
                    nullable: true
                    type: string
                  inventoryPaths:
                    description: |-
                      Inventory files or folders of git, from git.directory, as with -i. They come before the other inventories.
                      With no inventory at all, that of the repository's ansible.cfg is used.
                    items:
                      type: string
                    type: array
                  limit:
                    description: Runs only on the hosts that match this pattern, as with --limit.
                    nullable: true
                    type: string
                  observe:
                    description: How to find out whether the work exists, where check mode cannot tell.
                    nullable: true
                    properties:
                      playbook:
                        description: "In place of playbookInline: such a playbook, named as for the main content's playbook."
                        nullable: true
                        type: string
                      playbookInline:
                        description: >-
                          A read-only playbook that reports the boolean finale_exists with set_stats. It
                          runs without --check.
                        nullable: true
                        type: string
                    type: object
                  playbook:
                    description: >-
                      A playbook of a collection (namespace.collection.playbook), or a path from
                      git.directory.
                    nullable: true
                    type: string
                  playbookInline:
                    description: The text of a playbook.
                    nullable: true
                    type: string
                  playbooks:
                    description: Several playbooks, each named as for playbook. They run in order.
                    items:
                      type: string
                    type: array
                  prune:
                    description: >-
                      Whether to undo, after each complete and successful apply, what the spec no
                      longer asks for.
                    nullable: true
                    type: boolean
                  retries:
                    description: "How often a failing apply is tried again, until an input changes or an apply is requested. Unset: without end."
                    format: int32
                    maximum: 1000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  roles:
                    description: >-
                      Roles to run on all hosts of the inventory, in order. Each is a name, or has a
                      name and a src.
                    items:
                      description: "A role: its name as a plain string, or an object that says where to install it from."
                      properties:
                        name:
                          description: The name to install and run the role under.
                          type: string
                        src:
                          description: Its name on Galaxy, or the URL of a repository (git+https://...) or an archive.
                          type: string
                        version:
                          description: The version, branch, tag or commit.
                          nullable: true
                          type: string
                      required:
                      - name
                      - src
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  skipTags:
                    description: Skips the tasks with these tags, as with --skip-tags.
                    items:
                      type: string
                    type: array
                  stateVariable:
                    description: >-
                      A variable to force to present or absent, in place of plain `state`. Empty for
                      none.
                    nullable: true
                    type: string
                  tags:
                    description: Runs only the tasks with these tags, as with --tags.
                    items:
                      type: string
                    type: array
                  teardown:
                    description: How deletion tears the work down, and what it accepts as proof.
                    nullable: true
                    properties:
                      confirm:
                        description: >-
                          Verify, the default, proves absence after the teardown. Trust takes a
                          successful teardown for proof.
                        enum:
                        - Verify
                        - Trust
                        nullable: true
                        type: string
                      ignoreTasks:
                        description: >-
                          Names of tasks that are no evidence either way, like those with the tag
                          finale_ignore.
                        items:
                          type: string
                        type: array
                      keep:
                        description: >-
                          Things that are meant to stay, each as KIND:NAME with * for any text, such as
                          package:jq or file:/etc/cron.*.
                        items:
                          type: string
                        type: array
                      leftovers:
                        description: |-
                          What to do about things that an apply made and the teardown leaves: Block, the default; Remove them, where
                          that is safe; or Report them in an Event and go on.
                        enum:
                        - Block
                        - Remove
                        - Report
                        nullable: true
                        type: string
                      playbook:
                        description: "In place of playbookInline: such a playbook, named as for the main content's playbook."
                        nullable: true
                        type: string
                      playbookInline:
                        description: A playbook that runs on deletion in place of the main content.
                        nullable: true
                        type: string
                      retryAfter:
                        description: >-
                          How long a resource may stay present after a successful teardown before that
                          runs again. The default is 1m.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                          rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                      skipHosts:
                        description: |-
                          Patterns of hosts that are gone for good. They are left out of every run of the deletion. The group
                          finale_departed has the machines that have left the inventory.
                        items:
                          type: string
                        type: array
                      vars:
                        description: >-
                          Variables laid over vars in the teardown and its check, for roles with a switch
                          of their own.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  timeout:
                    description: >-
                      How long an apply, a teardown or an observation may take, in place of the
                      provider's --timeout.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                      rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                  varFiles:
                    description: Files of extra variables. Later files win.
                    items:
                      description: A YAML or JSON mapping of variables.
                      properties:
                        configMapKeyRef:
                          description: "For ConfigMapKey: the key that holds the variables."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object.
                              type: string
                            namespace:
                              description: The namespace of the object.
                              type: string
                          required:
                          - key
                          - name
                          - namespace
                          type: object
                        secretKeyRef:
                          description: "For SecretKey: the key that holds the variables."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object.
                              type: string
                            namespace:
                              description: The namespace of the object.
                              type: string
                          required:
                          - key
                          - name
                          - namespace
                          type: object
                        source:
                          description: >-
                            ConfigMapKey or SecretKey. Values from a Secret are masked in messages, and
                            never evaluated as templates.
                          enum:
                          - ConfigMapKey
                          - SecretKey
                          type: string
                      required:
                      - source
                      type: object
                    type: array
                  vars:
                    description: Extra variables. They win over varFiles and references.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  verbosity:
                    description: "How much Ansible prints: 3 is -vvv."
                    format: int32
                    maximum: 6.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: there is nothing to run; set playbookInline, playbook, playbooks or roles
                  optionalOldSelf: true
                  rule: >-
                    has(dyn(self).playbookInline) && dyn(self).playbookInline != null ||
                    has(dyn(self).playbook) && dyn(self).playbook != null || has(dyn(self).playbooks) &&
                    dyn(self).playbooks != null || has(dyn(self).roles) && dyn(self).roles != null ||
                    has(dyn(self).observe) && dyn(self).observe != null || (oldSelf.hasValue() &&
                    !(has(dyn(oldSelf.value()).playbookInline) && dyn(oldSelf.value()).playbookInline != null
                    || has(dyn(oldSelf.value()).playbook) && dyn(oldSelf.value()).playbook != null
                    || has(dyn(oldSelf.value()).playbooks) && dyn(oldSelf.value()).playbooks != null
                    || has(dyn(oldSelf.value()).roles) && dyn(oldSelf.value()).roles != null ||
                    has(dyn(oldSelf.value()).observe) && dyn(oldSelf.value()).observe != null))
              managementPolicies:
                default:
                - "*"
                description: |-
                  What the provider may do: Observe, Create, Update, Delete, LateInitialize, or "*" for all.
                  [Observe] adopts a resource read-only, and an empty list pauses the object.
                items:
                  description: Something that the provider may do to an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - "*"
                  type: string
                type: array
              providerConfigRef:
                default:
                  name: default
                description: >-
                  The ProviderConfig that gives credentials, requirements and environment
                  variables.
                properties:
                  name:
                    description: The name of the object.
                    type: string
                  policy:
                    description: Accepted for provider-ansible's manifests, and without effect.
                    nullable: true
                    properties:
                      resolution:
                        default: Required
                        description: Required or Optional.
                        enum:
                        - Required
                        - Optional
                        type: string
                      resolve:
                        description: Always or IfNotPresent.
                        enum:
                        - Always
                        - IfNotPresent
                        nullable: true
                        type: string
                    type: object
                required:
                - name
                type: object
              publishConnectionDetailsTo:
                description: "Refused: Crossplane has dropped external secret stores. Use writeConnectionSecretToRef."
                nullable: true
                properties:
                  configRef:
                    default:
                      name: default
                    description: The configuration of the store.
                    properties:
                      name:
                        description: The name of the object.
                        type: string
                      policy:
                        description: Accepted for provider-ansible's manifests, and without effect.
                        nullable: true
                        properties:
                          resolution:
                            default: Required
                            description: Required or Optional.
                            enum:
                            - Required
                            - Optional
                            type: string
                          resolve:
                            description: Always or IfNotPresent.
                            enum:
                            - Always
                            - IfNotPresent
                            nullable: true
                            type: string
                        type: object
                    required:
                    - name
                    type: object
                  metadata:
                    description: The metadata of the secret.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Its annotations.
                        nullable: true
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Its labels.
                        nullable: true
                        type: object
                      type:
                        description: Its type.
                        nullable: true
                        type: string
                    type: object
                  name:
                    description: The name of the secret.
                    type: string
                required:
                - name
                type: object
              references:
                description: >-
                  Objects that this one is created after, takes values from, and is torn down
                  before.
                items:
                  description: An object that this one depends on.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target. The default is this object's.
                      nullable: true
                      type: string
                    as:
                      description: The name that the value gets. For an AnsibleRun it is a variable.
                      nullable: true
                      type: string
                    fieldPath:
                      description: >-
                        A field of the target to take a value from, such as
                        status.atProvider.outputs.id or data[app.conf].
                      nullable: true
                      type: string
                    kind:
                      description: The kind of the target. The default is this object's.
                      nullable: true
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: >-
                        The namespace of the target. The default is this object's, which a namespaced
                        object cannot leave.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
              writeConnectionSecretToRef:
                description: The Secret to write connection details to.
                nullable: true
                properties:
                  name:
                    description: The name of the object.
                    type: string
                  namespace:
                    description: The namespace of the object.
                    type: string
                required:
                - name
                - namespace
                type: object
            required:
            - forProvider
            type: object
          status:
            default:
              observedGeneration: -1
            description: The observed state of a managed object.
            nullable: true
            properties:
              atProvider:
                description: What is known of the external resource.
                nullable: true
                properties:
                  commit:
                    description: The commit of spec.forProvider.git that was applied last.
                    nullable: true
                    type: string
                  footprint:
                    description: >-
                      What applies have made, and a deletion will look for. Unset while there is
                      nothing.
                    nullable: true
                    properties:
                      machines:
                        description: The machines that they are on.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      stale:
                        description: Those of them that the spec no longer asks for.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      things:
                        description: Files, directories, lines, packages, accounts, units, daemons and calls.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    required:
                    - machines
                    - stale
                    - things
                    type: object
                  history:
                    description: The last ten applies, teardowns and undos, the oldest first.
                    items:
                      description: An apply, a teardown or an undo.
                      properties:
                        cause:
                          description: Created, InputsChanged, Requested, Retry, Drift, Repair, Prune or Deletion.
                          enum:
                          - Created
                          - InputsChanged
                          - Requested
                          - Retry
                          - Drift
                          - Repair
                          - Prune
                          - Deletion
                          type: string
                        commit:
                          description: The commit of spec.forProvider.git that it ran.
                          nullable: true
                          type: string
                        counts:
                          default:
                            ok: 0
                            changed: 0
                            skipped: 0
                            ignored: 0
                            failed: 0
                            unreachable: 0
                          description: Task results, counted for each host and loop item once the run has ended.
                          properties:
                            changed:
                              description: Changed something or, in a check, would have.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            failed:
                              description: Failed.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            ignored:
                              description: Failed, and were ignored or rescued.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            ok:
                              description: Succeeded and changed nothing.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            skipped:
                              description: Did not run.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            unreachable:
                              description: Could not reach their host.
                              format: uint32
                              minimum: 0.0
                              type: integer
                          required:
                          - changed
                          - failed
                          - ignored
                          - ok
                          - skipped
                          - unreachable
                          type: object
                        finishedAt:
                          description: >-
                            When the run ended. Unset while it is under way, and if the provider stopped
                            before it could tell.
                          format: date-time
                          nullable: true
                          type: string
                        kind:
                          description: Apply, Teardown or Undo.
                          enum:
                          - Apply
                          - Teardown
                          - AbsentCheck
                          - PresentCheck
                          - Observe
                          - Look
                          - Undo
                          type: string
                        number:
                          description: >-
                            It counts up from 1. `finale logs --run` and the annotation
                            finale.crossplane.io/cancel take it.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        result:
                          description: Running, Succeeded, Failed, Cancelled or Interrupted.
                          enum:
                          - Running
                          - Succeeded
                          - Failed
                          - Cancelled
                          - Interrupted
                          type: string
                        startedAt:
                          description: When the run started.
                          format: date-time
                          type: string
                      required:
                      - cause
                      - kind
                      - number
                      - result
                      - startedAt
                      type: object
                    type: array
                  job:
                    description: >-
                      The name of the Job in which its runs take place, if the ProviderConfig has a
                      runner. It exists only during one.
                    nullable: true
                    type: string
                  lastRun:
                    description: >-
                      The run that is under way or, with none, the last one that had something new to
                      tell.
                    nullable: true
                    properties:
                      counts:
                        default:
                          ok: 0
                          changed: 0
                          skipped: 0
                          ignored: 0
                          failed: 0
                          unreachable: 0
                        description: Task results, counted for each host and loop item.
                        properties:
                          changed:
                            description: Changed something or, in a check, would have.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          failed:
                            description: Failed.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          ignored:
                            description: Failed, and were ignored or rescued.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          ok:
                            description: Succeeded and changed nothing.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          skipped:
                            description: Did not run.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          unreachable:
                            description: Could not reach their host.
                            format: uint32
                            minimum: 0.0
                            type: integer
                        required:
                        - changed
                        - failed
                        - ignored
                        - ok
                        - skipped
                        - unreachable
                        type: object
                      currentTask:
                        description: >-
                          The task that is running. It is updated after two seconds, and then less and
                          less often, down to once a minute.
                        nullable: true
                        type: string
                      failures:
                        description: The first failures that were neither ignored nor rescued.
                        items:
                          description: A task that failed on a host.
                          properties:
                            host:
                              description: The name of the host in the inventory.
                              type: string
                            message:
                              description: What Ansible said, with Secret values masked.
                              type: string
                            task:
                              description: The name of the task.
                              type: string
                          required:
                          - host
                          - message
                          - task
                          type: object
                        type: array
                      finishedAt:
                        description: When the run ended. Unset while it is under way.
                        format: date-time
                        nullable: true
                        type: string
                      kind:
                        description: Apply, Teardown, Undo, Look, AbsentCheck, PresentCheck or Observe.
                        enum:
                        - Apply
                        - Teardown
                        - AbsentCheck
                        - PresentCheck
                        - Observe
                        - Look
                        - Undo
                        type: string
                      number:
                        description: Its number in the history. A check has none.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      startedAt:
                        description: When the run started.
                        format: date-time
                        type: string
                    required:
                    - kind
                    - startedAt
                    type: object
                  logbook:
                    description: >-
                      The Secret that has the output of runs, the diffs of the plan, and the list of
                      the footprint.
                    nullable: true
                    properties:
                      name:
                        description: The name of the object.
                        type: string
                      namespace:
                        description: The namespace of the object.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  outputs:
                    description: What the playbook reported as finale_outputs with set_stats.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  plan:
                    description: The apply that waits for approval.
                    nullable: true
                    properties:
                      cause:
                        description: Why an apply is due, in the words of the history.
                        enum:
                        - Created
                        - InputsChanged
                        - Requested
                        - Retry
                        - Drift
                        - Repair
                        - Prune
                        - Deletion
                        type: string
                      changes:
                        default: []
                        description: "What would change or be pruned, and what a check cannot foresee: the first hundred."
                        items:
                          description: A task or a thing of a plan.
                          properties:
                            action:
                              description: Change, Prune or Unforeseeable.
                              enum:
                              - Change
                              - Prune
                              - Unforeseeable
                              type: string
                            hosts:
                              default: []
                              description: The first ten hosts.
                              items:
                                type: string
                              type: array
                            message:
                              description: For Unforeseeable, why.
                              nullable: true
                              type: string
                            omittedHosts:
                              description: How many more there are.
                              format: uint32
                              minimum: 0.0
                              nullable: true
                              type: integer
                            task:
                              description: The name of the task. For Prune, that of the one which made the thing.
                              type: string
                            thing:
                              description: For Prune, the thing, as KIND:NAME.
                              nullable: true
                              type: string
                          required:
                          - action
                          - task
                          type: object
                        type: array
                      commit:
                        description: The commit of spec.forProvider.git that would be applied.
                        nullable: true
                        type: string
                      createdAt:
                        description: When the check was made.
                        format: date-time
                        type: string
                      id:
                        description: >-
                          Set the annotation finale.crossplane.io/approve to this, to have the plan
                          applied.
                        type: string
                      omittedChanges:
                        description: How many more there are.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                    required:
                    - cause
                    - createdAt
                    - id
                    type: object
                type: object
              claims:
                description: >-
                  The managed objects whose teardown waits for this one, because of
                  spec.references.
                items:
                  description: >-
                    A hold on another managed object, whose teardown waits until this object is
                    gone.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target.
                      type: string
                    kind:
                      description: The kind of the target.
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: The namespace of the target.
                      nullable: true
                      type: string
                    uid:
                      description: The UID of the target. A later object of the same name is not held.
                      type: string
                    used:
                      default: false
                      description: >-
                        Whether a run has relied on the target. An unused claim is withdrawn when the
                        target is not ready.
                      type: boolean
                  required:
                  - apiVersion
                  - kind
                  - name
                  - uid
                  type: object
                type: array
              conditions:
                description: |-
                  Ready: the resource can be used. Synced: the last reconcile succeeded.
                  TeardownReady: what deleting this object would do. Reconciling: an apply is under way, or will be tried again.
                  Stalled: the provider has given up. Drifted: a check finds the resource changed, or cannot tell.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletion:
                description: The progress of this object's deletion.
                nullable: true
                properties:
                  attempts:
                    default: 0
                    description: How many teardowns were started.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  blockedBy:
                    description: What holds the object.
                    nullable: true
                    properties:
                      findings:
                        description: What blocks, item by item, for programs.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      fixes:
                        description: The edits of this object that would lift the block, safest first.
                        items:
                          description: An edit of the object that would lift a block.
                          properties:
                            description:
                              description: What it does.
                              type: string
                            patch:
                              description: >-
                                A JSON merge patch of the object. Unset if the edit takes something that only
                                you know.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            risk:
                              description: |-
                                What it gives up, from least to most: None, TearsDown, ProvesLess, LeavesBehind, ActsElsewhere or
                                SkipsCleanup.
                              enum:
                              - None
                              - TearsDown
                              - ProvesLess
                              - LeavesBehind
                              - ActsElsewhere
                              - SkipsCleanup
                              type: string
                          required:
                          - description
                          - risk
                          type: object
                        type: array
                      message:
                        description: The task and host, or the object, that blocks, and the fix.
                        type: string
                      moreFindings:
                        description: How many more findings there are than fit.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        description: The cause in one word, such as TeardownFailed, StillPresent or Referenced.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  earlierReferences:
                    description: >-
                      Digests of the named references that were in the spec when the provider first
                      saw the deletion.
                    items:
                      type: string
                    nullable: true
                    type: array
                  evidence:
                    description: What proves that the external resource is gone.
                    nullable: true
                    properties:
                      kind:
                        description: >-
                          The kind of proof in one word, such as Removed, Undone, HandedOver,
                          AlreadyGone, NothingCreated, Reported or Trusted.
                        type: string
                      message:
                        description: What was observed, and what was knowingly not proven.
                        type: string
                      remaining:
                        description: >-
                          The things that stay after an undo or a handover, each with the reason, as far
                          as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      undone:
                        description: The things that Finale itself has undone, as far as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                    required:
                    - kind
                    - message
                    type: object
                  lastAttemptAt:
                    description: When the last teardown started or, once it is over, ended.
                    format: date-time
                    nullable: true
                    type: string
                  lastMessage:
                    description: "What the last teardown said: why it failed, or how far it has come."
                    nullable: true
                    type: string
                  lastOutcome:
                    description: How a teardown ended.
                    enum:
                    - InProgress
                    - Failed
                    - Done
                    nullable: true
                    type: string
                  observedGeneration:
                    description: The metadata.generation that the last teardown ran with.
                    format: int64
                    nullable: true
                    type: integer
                  observedRequest:
                    description: >-
                      The value of the annotation crossplane.io/reconcile-requested-at that the last
                      teardown ran with.
                    nullable: true
                    type: string
                  phase:
                    description: |-
                      Waiting: teardown cannot start yet. Deleting: teardown runs, or failed and will run again.
                      Verifying: teardown is done, and absence is not yet proven. Confirmed: absence is proven.
                    enum:
                    - Waiting
                    - Deleting
                    - Verifying
                    - Confirmed
                    type: string
                  startedAt:
                    description: When the provider first saw the deletion.
                    format: date-time
                    nullable: true
                    type: string
                  successes:
                    default: 0
                    description: >-
                      How many teardowns succeeded since the spec was last edited or a reconcile was
                      requested.
                    format: uint32
                    minimum: 0.0
                    type: integer
                required:
                - phase
                type: object
              lastHandledReconcileAt:
                description: >-
                  The last value of the annotation crossplane.io/reconcile-requested-at that was
                  acted on.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The last metadata.generation that was reconciled successfully, or given up on.
                  Before that it is -1.
                format: int64
                nullable: true
                type: integer
              observedInputs:
                additionalProperties:
                  type: string
                description: |-
                  The version, by UID, of each object that the last reconcile read. A provider that starts, and finds them all
                  unchanged, need not reconcile this one.
                type: object
                x-kubernetes-map-type: atomic
              observedRequests:
                additionalProperties:
                  type: string
                description: |-
                  The annotations apply-requested-at, cancel and approve of finale.crossplane.io, as the provider has seen them.
                  It notes them at once, even while it is busy.
                type: object
                x-kubernetes-map-type: atomic
              outputsRevision:
                description: >-
                  Set while atProvider.outputs hides a secret. It changes whenever the true
                  outputs do.
                nullable: true
                type: string
              referenced:
                description: >-
                  Whether another object has ever claimed this one. If so, its deletion looks for
                  claims first.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: AnsibleRun
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: providerconfigs.ansible.crossplane.io
spec:
  group: ansible.crossplane.io
  names:
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Credentials, requirements and environment variables for cluster-scoped
          AnsibleRuns.
        properties:
          spec:
            description: What every run that uses this ProviderConfig gets.
            properties:
              confinement:
                description: |-
                  Confined keeps a run to its own folder, and is the default for a namespaced run. Provider, the default for a
                  cluster-scoped one, gives the provider's token, files and environment to whoever may name this configuration.
                enum:
                - Confined
                - Provider
                nullable: true
                type: string
              credentials:
                description: >-
                  Files to write into the working directory, where playbooks name them by
                  relative path.
                items:
                  description: A file in the working directory.
                  properties:
                    env:
                      description: "For Environment: the provider's environment variable that holds the content."
                      nullable: true
                      properties:
                        name:
                          description: The name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filename:
                      description: The name of the file. One named .git-credentials is also given to git.
                      type: string
                    fs:
                      description: "For Filesystem: the file, on the provider's disk, that holds the content."
                      nullable: true
                      properties:
                        path:
                          description: The path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    passphraseSecretRef:
                      description: "For an SSH key: the key of a Secret that holds its passphrase. The file is then written unlocked."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    secretRef:
                      description: "For Secret: the key that holds the content."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    source:
                      description: |-
                        Secret, Environment or Filesystem, with the field of that name; or None for empty content.
                        Namespaced objects may use only Secret and None. InjectedIdentity is refused.
                      enum:
                      - None
                      - Secret
                      - InjectedIdentity
                      - Environment
                      - Filesystem
                      type: string
                  required:
                  - filename
                  - source
                  type: object
                type: array
              requirements:
                description: "The text of a requirements.yml: roles and collections to install with ansible-galaxy."
                nullable: true
                type: string
              runner:
                description: >-
                  Has each run take place in a Kubernetes Job. Without it, runs stay in the
                  provider's pod.
                nullable: true
                properties:
                  image:
                    description: >-
                      Any image with sh and ansible-core 2.16 or newer. The default is the provider's
                      own.
                    nullable: true
                    type: string
                  podTemplate:
                    description: "The metadata and spec of a pod, laid over Finale's: resources, placement, labels, pull secrets, volumes. Its container is named runner."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: "An account in the Job's namespace, with the annotation finale.crossplane.io/impersonate: \"true\". Without one, the pod has no token."
                    nullable: true
                    type: string
                type: object
              vars:
                description: >-
                  Environment variables for Ansible, ansible-galaxy and git. Of two with one key,
                  the last wins.
                items:
                  description: An environment variable.
                  properties:
                    key:
                      description: Its name.
                      type: string
                    secretRef:
                      description: "In place of value: the key of a Secret that holds it. It is masked, and a teardown gets it as it is then."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    value:
                      description: Its value. A teardown gets the one that was applied.
                      type: string
                  required:
                  - key
                  type: object
                type: array
            type: object
          status:
            description: The observed state of a ProviderConfig.
            nullable: true
            properties:
              conditions:
                description: "Terminating: the ProviderConfig was deleted, and waits for its users."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: How many objects use the ProviderConfig.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ProviderConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: providerconfigusages.ansible.crossplane.io
spec:
  group: ansible.crossplane.io
  names:
    kind: ProviderConfigUsage
    listKind: ProviderConfigUsageList
    plural: providerconfigusages
    singular: providerconfigusage
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .providerConfigRef.name
      name: CONFIG-NAME
      type: string
    - jsonPath: .resourceRef.kind
      name: RESOURCE-KIND
      type: string
    - jsonPath: .resourceRef.name
      name: RESOURCE-NAME
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Says that an object uses a ProviderConfig, which therefore cannot go. The
          provider writes these.
        properties:
          providerConfigRef:
            description: The ProviderConfig that is used.
            properties:
              name:
                description: The name of the object.
                type: string
              policy:
                description: Accepted for provider-ansible's manifests, and without effect.
                nullable: true
                properties:
                  resolution:
                    default: Required
                    description: Required or Optional.
                    enum:
                    - Required
                    - Optional
                    type: string
                  resolve:
                    description: Always or IfNotPresent.
                    enum:
                    - Always
                    - IfNotPresent
                    nullable: true
                    type: string
                type: object
            required:
            - name
            type: object
          resourceRef:
            description: The object that uses it.
            properties:
              apiVersion:
                description: The apiVersion of the object.
                type: string
              kind:
                description: The kind of the object.
                type: string
              name:
                description: The name of the object.
                type: string
              uid:
                description: The UID of the object.
                nullable: true
                type: string
            required:
            - apiVersion
            - kind
            - name
            type: object
        required:
        - providerConfigRef
        - resourceRef
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: ansibleruns.ansible.m.crossplane.io
spec:
  group: ansible.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - ansible
    kind: AnsibleRun
    listKind: AnsibleRunList
    plural: ansibleruns
    shortNames:
    - arun
    singular: ansiblerun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='TeardownReady')].reason
      name: TEARDOWN
      type: string
    - jsonPath: .status.deletion.phase
      name: DELETION
      type: string
    - jsonPath: .status.deletion.blockedBy.reason
      name: BLOCKED-BY
      type: string
    - jsonPath: .status.atProvider.lastRun.currentTask
      name: TASK
      priority: 1
      type: string
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Ansible content that is applied while the object exists, and proven torn down
          before it goes.
        properties:
          spec:
            description: The desired state of an AnsibleRun.
            properties:
              forProvider:
                description: >-
                  What to run, where, and how to tear it down. Set one of playbookInline, roles,
                  playbook and playbooks.
                properties:
                  approval:
                    description: Whether an apply needs a person's word.
                    enum:
                    - Automatic
                    - Manual
                    nullable: true
                    type: string
                  executableInventory:
                    default: false
                    description: Whether the joined inventory is a script that prints one.
                    type: boolean
                  git:
                    description: A repository to run playbook or playbooks from.
                    nullable: true
                    properties:
                      directory:
                        description: >-
                          The folder to run in, whose ansible.cfg and requirements count. The default is
                          the repository's root.
                        nullable: true
                        type: string
                      interval:
                        description: "Follows ref: resolves it this often, and applies a new commit."
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                          rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                      ref:
                        description: |-
                          A branch, tag or commit; the default is HEAD. It is resolved to a commit once, and again when this field
                          is edited or the annotation crossplane.io/reconcile-requested-at changes.
                        nullable: true
                        type: string
                      url:
                        description: >-
                          The URL. A credential named .git-credentials, or one that is an SSH key, is
                          used to sign in.
                        type: string
                    required:
                    - url
                    type: object
                  inventories:
                    description: Inventories to read and join, in order.
                    items:
                      description: Where the content of a file comes from.
                      properties:
                        env:
                          description: "For Environment: the provider's environment variable that holds the content."
                          nullable: true
                          properties:
                            name:
                              description: The name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        fs:
                          description: "For Filesystem: the file, on the provider's disk, that holds the content."
                          nullable: true
                          properties:
                            path:
                              description: The path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        secretRef:
                          description: "For Secret: the key that holds the content."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object, which is in this namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        source:
                          description: |-
                            Secret, Environment or Filesystem, with the field of that name; or None for empty content.
                            Namespaced objects may use only Secret and None. InjectedIdentity is refused.
                          enum:
                          - None
                          - Secret
                          - InjectedIdentity
                          - Environment
                          - Filesystem
                          type: string
                      required:
                      - source
                      type: object
                    type: array
                  inventoryInline:
                    description: "The text of an inventory: INI, YAML or JSON. It follows those of inventories."
                    nullable: true
                    type: string
                  inventoryPaths:
                    description: |-
                      Inventory files or folders of git, from git.directory, as with -i. They come before the other inventories.
                      With no inventory at all, that of the repository's ansible.cfg is used.
                    items:
                      type: string
                    type: array
                  limit:
                    description: Runs only on the hosts that match this pattern, as with --limit.
                    nullable: true
                    type: string
                  observe:
                    description: How to find out whether the work exists, where check mode cannot tell.
                    nullable: true
                    properties:
                      playbook:
                        description: "In place of playbookInline: such a playbook, named as for the main content's playbook."
                        nullable: true
                        type: string
                      playbookInline:
                        description: >-
                          A read-only playbook that reports the boolean finale_exists with set_stats. It
                          runs without --check.
                        nullable: true
                        type: string
                    type: object
                  playbook:
                    description: >-
                      A playbook of a collection (namespace.collection.playbook), or a path from
                      git.directory.
                    nullable: true
                    type: string
                  playbookInline:
                    description: The text of a playbook.
                    nullable: true
                    type: string
                  playbooks:
                    description: Several playbooks, each named as for playbook. They run in order.
                    items:
                      type: string
                    type: array
                  prune:
                    description: >-
                      Whether to undo, after each complete and successful apply, what the spec no
                      longer asks for.
                    nullable: true
                    type: boolean
                  retries:
                    description: "How often a failing apply is tried again, until an input changes or an apply is requested. Unset: without end."
                    format: int32
                    maximum: 1000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  roles:
                    description: >-
                      Roles to run on all hosts of the inventory, in order. Each is a name, or has a
                      name and a src.
                    items:
                      description: "A role: its name as a plain string, or an object that says where to install it from."
                      properties:
                        name:
                          description: The name to install and run the role under.
                          type: string
                        src:
                          description: Its name on Galaxy, or the URL of a repository (git+https://...) or an archive.
                          type: string
                        version:
                          description: The version, branch, tag or commit.
                          nullable: true
                          type: string
                      required:
                      - name
                      - src
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  skipTags:
                    description: Skips the tasks with these tags, as with --skip-tags.
                    items:
                      type: string
                    type: array
                  stateVariable:
                    description: >-
                      A variable to force to present or absent, in place of plain `state`. Empty for
                      none.
                    nullable: true
                    type: string
                  tags:
                    description: Runs only the tasks with these tags, as with --tags.
                    items:
                      type: string
                    type: array
                  teardown:
                    description: How deletion tears the work down, and what it accepts as proof.
                    nullable: true
                    properties:
                      confirm:
                        description: >-
                          Verify, the default, proves absence after the teardown. Trust takes a
                          successful teardown for proof.
                        enum:
                        - Verify
                        - Trust
                        nullable: true
                        type: string
                      ignoreTasks:
                        description: >-
                          Names of tasks that are no evidence either way, like those with the tag
                          finale_ignore.
                        items:
                          type: string
                        type: array
                      keep:
                        description: >-
                          Things that are meant to stay, each as KIND:NAME with * for any text, such as
                          package:jq or file:/etc/cron.*.
                        items:
                          type: string
                        type: array
                      leftovers:
                        description: |-
                          What to do about things that an apply made and the teardown leaves: Block, the default; Remove them, where
                          that is safe; or Report them in an Event and go on.
                        enum:
                        - Block
                        - Remove
                        - Report
                        nullable: true
                        type: string
                      playbook:
                        description: "In place of playbookInline: such a playbook, named as for the main content's playbook."
                        nullable: true
                        type: string
                      playbookInline:
                        description: A playbook that runs on deletion in place of the main content.
                        nullable: true
                        type: string
                      retryAfter:
                        description: >-
                          How long a resource may stay present after a successful teardown before that
                          runs again. The default is 1m.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                          rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                      skipHosts:
                        description: |-
                          Patterns of hosts that are gone for good. They are left out of every run of the deletion. The group
                          finale_departed has the machines that have left the inventory.
                        items:
                          type: string
                        type: array
                      vars:
                        description: >-
                          Variables laid over vars in the teardown and its check, for roles with a switch
                          of their own.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  timeout:
                    description: >-
                      How long an apply, a teardown or an observation may take, in place of the
                      provider's --timeout.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a duration: a number and a unit, such as 30s, 5m or 1h30m"
                      rule: self.matches('^(0|([0-9]{1,9}([.][0-9]+)?(ns|us|ms|s|m|h))+)$')
                  varFiles:
                    description: Files of extra variables. Later files win.
                    items:
                      description: A YAML or JSON mapping of variables.
                      properties:
                        configMapKeyRef:
                          description: "For ConfigMapKey: the key that holds the variables."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object, which is in this namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        secretKeyRef:
                          description: "For SecretKey: the key that holds the variables."
                          nullable: true
                          properties:
                            key:
                              description: The key within its data.
                              type: string
                            name:
                              description: The name of the object, which is in this namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        source:
                          description: >-
                            ConfigMapKey or SecretKey. Values from a Secret are masked in messages, and
                            never evaluated as templates.
                          enum:
                          - ConfigMapKey
                          - SecretKey
                          type: string
                      required:
                      - source
                      type: object
                    type: array
                  vars:
                    description: Extra variables. They win over varFiles and references.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  verbosity:
                    description: "How much Ansible prints: 3 is -vvv."
                    format: int32
                    maximum: 6.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: there is nothing to run; set playbookInline, playbook, playbooks or roles
                  optionalOldSelf: true
                  rule: >-
                    has(dyn(self).playbookInline) && dyn(self).playbookInline != null ||
                    has(dyn(self).playbook) && dyn(self).playbook != null || has(dyn(self).playbooks) &&
                    dyn(self).playbooks != null || has(dyn(self).roles) && dyn(self).roles != null ||
                    has(dyn(self).observe) && dyn(self).observe != null || (oldSelf.hasValue() &&
                    !(has(dyn(oldSelf.value()).playbookInline) && dyn(oldSelf.value()).playbookInline != null
                    || has(dyn(oldSelf.value()).playbook) && dyn(oldSelf.value()).playbook != null
                    || has(dyn(oldSelf.value()).playbooks) && dyn(oldSelf.value()).playbooks != null
                    || has(dyn(oldSelf.value()).roles) && dyn(oldSelf.value()).roles != null ||
                    has(dyn(oldSelf.value()).observe) && dyn(oldSelf.value()).observe != null))
              managementPolicies:
                default:
                - "*"
                description: |-
                  What the provider may do: Observe, Create, Update, Delete, LateInitialize, or "*" for all.
                  [Observe] adopts a resource read-only, and an empty list pauses the object.
                items:
                  description: Something that the provider may do to an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - "*"
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: >-
                  The configuration that gives credentials, requirements and environment
                  variables.
                properties:
                  kind:
                    description: ProviderConfig, for one in this namespace, or ClusterProviderConfig.
                    enum:
                    - ProviderConfig
                    - ClusterProviderConfig
                    type: string
                  name:
                    description: The name of the configuration.
                    type: string
                required:
                - kind
                - name
                type: object
              references:
                description: >-
                  Objects of this namespace that this one is created after, takes values from,
                  and is torn down before.
                items:
                  description: An object that this one depends on.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target. The default is this object's.
                      nullable: true
                      type: string
                    as:
                      description: The name that the value gets. For an AnsibleRun it is a variable.
                      nullable: true
                      type: string
                    fieldPath:
                      description: >-
                        A field of the target to take a value from, such as
                        status.atProvider.outputs.id or data[app.conf].
                      nullable: true
                      type: string
                    kind:
                      description: The kind of the target. The default is this object's.
                      nullable: true
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: >-
                        The namespace of the target. The default is this object's, which a namespaced
                        object cannot leave.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
              writeConnectionSecretToRef:
                description: The Secret, in this namespace, to write connection details to.
                nullable: true
                properties:
                  name:
                    description: The name of the object, which is in this namespace.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
          status:
            default:
              observedGeneration: -1
            description: The observed state of a managed object.
            nullable: true
            properties:
              atProvider:
                description: What is known of the external resource.
                nullable: true
                properties:
                  commit:
                    description: The commit of spec.forProvider.git that was applied last.
                    nullable: true
                    type: string
                  footprint:
                    description: >-
                      What applies have made, and a deletion will look for. Unset while there is
                      nothing.
                    nullable: true
                    properties:
                      machines:
                        description: The machines that they are on.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      stale:
                        description: Those of them that the spec no longer asks for.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      things:
                        description: Files, directories, lines, packages, accounts, units, daemons and calls.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    required:
                    - machines
                    - stale
                    - things
                    type: object
                  history:
                    description: The last ten applies, teardowns and undos, the oldest first.
                    items:
                      description: An apply, a teardown or an undo.
                      properties:
                        cause:
                          description: Created, InputsChanged, Requested, Retry, Drift, Repair, Prune or Deletion.
                          enum:
                          - Created
                          - InputsChanged
                          - Requested
                          - Retry
                          - Drift
                          - Repair
                          - Prune
                          - Deletion
                          type: string
                        commit:
                          description: The commit of spec.forProvider.git that it ran.
                          nullable: true
                          type: string
                        counts:
                          default:
                            ok: 0
                            changed: 0
                            skipped: 0
                            ignored: 0
                            failed: 0
                            unreachable: 0
                          description: Task results, counted for each host and loop item once the run has ended.
                          properties:
                            changed:
                              description: Changed something or, in a check, would have.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            failed:
                              description: Failed.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            ignored:
                              description: Failed, and were ignored or rescued.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            ok:
                              description: Succeeded and changed nothing.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            skipped:
                              description: Did not run.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            unreachable:
                              description: Could not reach their host.
                              format: uint32
                              minimum: 0.0
                              type: integer
                          required:
                          - changed
                          - failed
                          - ignored
                          - ok
                          - skipped
                          - unreachable
                          type: object
                        finishedAt:
                          description: >-
                            When the run ended. Unset while it is under way, and if the provider stopped
                            before it could tell.
                          format: date-time
                          nullable: true
                          type: string
                        kind:
                          description: Apply, Teardown or Undo.
                          enum:
                          - Apply
                          - Teardown
                          - AbsentCheck
                          - PresentCheck
                          - Observe
                          - Look
                          - Undo
                          type: string
                        number:
                          description: >-
                            It counts up from 1. `finale logs --run` and the annotation
                            finale.crossplane.io/cancel take it.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        result:
                          description: Running, Succeeded, Failed, Cancelled or Interrupted.
                          enum:
                          - Running
                          - Succeeded
                          - Failed
                          - Cancelled
                          - Interrupted
                          type: string
                        startedAt:
                          description: When the run started.
                          format: date-time
                          type: string
                      required:
                      - cause
                      - kind
                      - number
                      - result
                      - startedAt
                      type: object
                    type: array
                  job:
                    description: >-
                      The name of the Job in which its runs take place, if the ProviderConfig has a
                      runner. It exists only during one.
                    nullable: true
                    type: string
                  lastRun:
                    description: >-
                      The run that is under way or, with none, the last one that had something new to
                      tell.
                    nullable: true
                    properties:
                      counts:
                        default:
                          ok: 0
                          changed: 0
                          skipped: 0
                          ignored: 0
                          failed: 0
                          unreachable: 0
                        description: Task results, counted for each host and loop item.
                        properties:
                          changed:
                            description: Changed something or, in a check, would have.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          failed:
                            description: Failed.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          ignored:
                            description: Failed, and were ignored or rescued.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          ok:
                            description: Succeeded and changed nothing.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          skipped:
                            description: Did not run.
                            format: uint32
                            minimum: 0.0
                            type: integer
                          unreachable:
                            description: Could not reach their host.
                            format: uint32
                            minimum: 0.0
                            type: integer
                        required:
                        - changed
                        - failed
                        - ignored
                        - ok
                        - skipped
                        - unreachable
                        type: object
                      currentTask:
                        description: >-
                          The task that is running. It is updated after two seconds, and then less and
                          less often, down to once a minute.
                        nullable: true
                        type: string
                      failures:
                        description: The first failures that were neither ignored nor rescued.
                        items:
                          description: A task that failed on a host.
                          properties:
                            host:
                              description: The name of the host in the inventory.
                              type: string
                            message:
                              description: What Ansible said, with Secret values masked.
                              type: string
                            task:
                              description: The name of the task.
                              type: string
                          required:
                          - host
                          - message
                          - task
                          type: object
                        type: array
                      finishedAt:
                        description: When the run ended. Unset while it is under way.
                        format: date-time
                        nullable: true
                        type: string
                      kind:
                        description: Apply, Teardown, Undo, Look, AbsentCheck, PresentCheck or Observe.
                        enum:
                        - Apply
                        - Teardown
                        - AbsentCheck
                        - PresentCheck
                        - Observe
                        - Look
                        - Undo
                        type: string
                      number:
                        description: Its number in the history. A check has none.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      startedAt:
                        description: When the run started.
                        format: date-time
                        type: string
                    required:
                    - kind
                    - startedAt
                    type: object
                  logbook:
                    description: >-
                      The Secret that has the output of runs, the diffs of the plan, and the list of
                      the footprint.
                    nullable: true
                    properties:
                      name:
                        description: The name of the object.
                        type: string
                      namespace:
                        description: The namespace of the object.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  outputs:
                    description: What the playbook reported as finale_outputs with set_stats.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  plan:
                    description: The apply that waits for approval.
                    nullable: true
                    properties:
                      cause:
                        description: Why an apply is due, in the words of the history.
                        enum:
                        - Created
                        - InputsChanged
                        - Requested
                        - Retry
                        - Drift
                        - Repair
                        - Prune
                        - Deletion
                        type: string
                      changes:
                        default: []
                        description: "What would change or be pruned, and what a check cannot foresee: the first hundred."
                        items:
                          description: A task or a thing of a plan.
                          properties:
                            action:
                              description: Change, Prune or Unforeseeable.
                              enum:
                              - Change
                              - Prune
                              - Unforeseeable
                              type: string
                            hosts:
                              default: []
                              description: The first ten hosts.
                              items:
                                type: string
                              type: array
                            message:
                              description: For Unforeseeable, why.
                              nullable: true
                              type: string
                            omittedHosts:
                              description: How many more there are.
                              format: uint32
                              minimum: 0.0
                              nullable: true
                              type: integer
                            task:
                              description: The name of the task. For Prune, that of the one which made the thing.
                              type: string
                            thing:
                              description: For Prune, the thing, as KIND:NAME.
                              nullable: true
                              type: string
                          required:
                          - action
                          - task
                          type: object
                        type: array
                      commit:
                        description: The commit of spec.forProvider.git that would be applied.
                        nullable: true
                        type: string
                      createdAt:
                        description: When the check was made.
                        format: date-time
                        type: string
                      id:
                        description: >-
                          Set the annotation finale.crossplane.io/approve to this, to have the plan
                          applied.
                        type: string
                      omittedChanges:
                        description: How many more there are.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                    required:
                    - cause
                    - createdAt
                    - id
                    type: object
                type: object
              claims:
                description: >-
                  The managed objects whose teardown waits for this one, because of
                  spec.references.
                items:
                  description: >-
                    A hold on another managed object, whose teardown waits until this object is
                    gone.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target.
                      type: string
                    kind:
                      description: The kind of the target.
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: The namespace of the target.
                      nullable: true
                      type: string
                    uid:
                      description: The UID of the target. A later object of the same name is not held.
                      type: string
                    used:
                      default: false
                      description: >-
                        Whether a run has relied on the target. An unused claim is withdrawn when the
                        target is not ready.
                      type: boolean
                  required:
                  - apiVersion
                  - kind
                  - name
                  - uid
                  type: object
                type: array
              conditions:
                description: |-
                  Ready: the resource can be used. Synced: the last reconcile succeeded.
                  TeardownReady: what deleting this object would do. Reconciling: an apply is under way, or will be tried again.
                  Stalled: the provider has given up. Drifted: a check finds the resource changed, or cannot tell.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletion:
                description: The progress of this object's deletion.
                nullable: true
                properties:
                  attempts:
                    default: 0
                    description: How many teardowns were started.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  blockedBy:
                    description: What holds the object.
                    nullable: true
                    properties:
                      findings:
                        description: What blocks, item by item, for programs.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      fixes:
                        description: The edits of this object that would lift the block, safest first.
                        items:
                          description: An edit of the object that would lift a block.
                          properties:
                            description:
                              description: What it does.
                              type: string
                            patch:
                              description: >-
                                A JSON merge patch of the object. Unset if the edit takes something that only
                                you know.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            risk:
                              description: |-
                                What it gives up, from least to most: None, TearsDown, ProvesLess, LeavesBehind, ActsElsewhere or
                                SkipsCleanup.
                              enum:
                              - None
                              - TearsDown
                              - ProvesLess
                              - LeavesBehind
                              - ActsElsewhere
                              - SkipsCleanup
                              type: string
                          required:
                          - description
                          - risk
                          type: object
                        type: array
                      message:
                        description: The task and host, or the object, that blocks, and the fix.
                        type: string
                      moreFindings:
                        description: How many more findings there are than fit.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        description: The cause in one word, such as TeardownFailed, StillPresent or Referenced.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  earlierReferences:
                    description: >-
                      Digests of the named references that were in the spec when the provider first
                      saw the deletion.
                    items:
                      type: string
                    nullable: true
                    type: array
                  evidence:
                    description: What proves that the external resource is gone.
                    nullable: true
                    properties:
                      kind:
                        description: >-
                          The kind of proof in one word, such as Removed, Undone, HandedOver,
                          AlreadyGone, NothingCreated, Reported or Trusted.
                        type: string
                      message:
                        description: What was observed, and what was knowingly not proven.
                        type: string
                      remaining:
                        description: >-
                          The things that stay after an undo or a handover, each with the reason, as far
                          as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      undone:
                        description: The things that Finale itself has undone, as far as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                    required:
                    - kind
                    - message
                    type: object
                  lastAttemptAt:
                    description: When the last teardown started or, once it is over, ended.
                    format: date-time
                    nullable: true
                    type: string
                  lastMessage:
                    description: "What the last teardown said: why it failed, or how far it has come."
                    nullable: true
                    type: string
                  lastOutcome:
                    description: How a teardown ended.
                    enum:
                    - InProgress
                    - Failed
                    - Done
                    nullable: true
                    type: string
                  observedGeneration:
                    description: The metadata.generation that the last teardown ran with.
                    format: int64
                    nullable: true
                    type: integer
                  observedRequest:
                    description: >-
                      The value of the annotation crossplane.io/reconcile-requested-at that the last
                      teardown ran with.
                    nullable: true
                    type: string
                  phase:
                    description: |-
                      Waiting: teardown cannot start yet. Deleting: teardown runs, or failed and will run again.
                      Verifying: teardown is done, and absence is not yet proven. Confirmed: absence is proven.
                    enum:
                    - Waiting
                    - Deleting
                    - Verifying
                    - Confirmed
                    type: string
                  startedAt:
                    description: When the provider first saw the deletion.
                    format: date-time
                    nullable: true
                    type: string
                  successes:
                    default: 0
                    description: >-
                      How many teardowns succeeded since the spec was last edited or a reconcile was
                      requested.
                    format: uint32
                    minimum: 0.0
                    type: integer
                required:
                - phase
                type: object
              lastHandledReconcileAt:
                description: >-
                  The last value of the annotation crossplane.io/reconcile-requested-at that was
                  acted on.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The last metadata.generation that was reconciled successfully, or given up on.
                  Before that it is -1.
                format: int64
                nullable: true
                type: integer
              observedInputs:
                additionalProperties:
                  type: string
                description: |-
                  The version, by UID, of each object that the last reconcile read. A provider that starts, and finds them all
                  unchanged, need not reconcile this one.
                type: object
                x-kubernetes-map-type: atomic
              observedRequests:
                additionalProperties:
                  type: string
                description: |-
                  The annotations apply-requested-at, cancel and approve of finale.crossplane.io, as the provider has seen them.
                  It notes them at once, even while it is busy.
                type: object
                x-kubernetes-map-type: atomic
              outputsRevision:
                description: >-
                  Set while atProvider.outputs hides a secret. It changes whenever the true
                  outputs do.
                nullable: true
                type: string
              referenced:
                description: >-
                  Whether another object has ever claimed this one. If so, its deletion looks for
                  claims first.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: AnsibleRun
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: providerconfigs.ansible.m.crossplane.io
spec:
  group: ansible.m.crossplane.io
  names:
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    shortNames:
    - apc
    singular: providerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Credentials, requirements and environment variables for the AnsibleRuns of one
          namespace.
        properties:
          spec:
            description: What every run that uses this ProviderConfig gets.
            properties:
              credentials:
                description: >-
                  Files to write into the working directory, where playbooks name them by
                  relative path.
                items:
                  description: A file in the working directory.
                  properties:
                    env:
                      description: "For Environment: the provider's environment variable that holds the content."
                      nullable: true
                      properties:
                        name:
                          description: The name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filename:
                      description: The name of the file. One named .git-credentials is also given to git.
                      type: string
                    fs:
                      description: "For Filesystem: the file, on the provider's disk, that holds the content."
                      nullable: true
                      properties:
                        path:
                          description: The path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    passphraseSecretRef:
                      description: "For an SSH key: the key of a Secret that holds its passphrase. The file is then written unlocked."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object, which is in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    secretRef:
                      description: "For Secret: the key that holds the content."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object, which is in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    source:
                      description: |-
                        Secret, Environment or Filesystem, with the field of that name; or None for empty content.
                        Namespaced objects may use only Secret and None. InjectedIdentity is refused.
                      enum:
                      - None
                      - Secret
                      - InjectedIdentity
                      - Environment
                      - Filesystem
                      type: string
                  required:
                  - filename
                  - source
                  type: object
                type: array
              requirements:
                description: "The text of a requirements.yml: roles and collections to install with ansible-galaxy."
                nullable: true
                type: string
              runner:
                description: >-
                  Has each run take place in a Kubernetes Job. Without it, runs stay in the
                  provider's pod.
                nullable: true
                properties:
                  image:
                    description: >-
                      Any image with sh and ansible-core 2.16 or newer. The default is the provider's
                      own.
                    nullable: true
                    type: string
                  podTemplate:
                    description: "The metadata and spec of a pod, laid over Finale's: resources, placement, labels, pull secrets, volumes. Its container is named runner."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: "An account in the Job's namespace, with the annotation finale.crossplane.io/impersonate: \"true\". Without one, the pod has no token."
                    nullable: true
                    type: string
                type: object
              vars:
                description: >-
                  Environment variables for Ansible, ansible-galaxy and git. Of two with one key,
                  the last wins.
                items:
                  description: An environment variable.
                  properties:
                    key:
                      description: Its name.
                      type: string
                    secretRef:
                      description: "In place of value: the key of a Secret that holds it. It is masked, and a teardown gets it as it is then."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object, which is in this namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: Its value. A teardown gets the one that was applied.
                      type: string
                  required:
                  - key
                  type: object
                type: array
            type: object
          status:
            description: The observed state of a ProviderConfig.
            nullable: true
            properties:
              conditions:
                description: "Terminating: the ProviderConfig was deleted, and waits for its users."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: How many objects use the ProviderConfig.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ProviderConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: clusterproviderconfigs.ansible.m.crossplane.io
spec:
  group: ansible.m.crossplane.io
  names:
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    shortNames:
    - acpc
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Credentials, requirements and environment variables for the AnsibleRuns of
          every namespace.
        properties:
          spec:
            description: What every run that uses this ClusterProviderConfig gets.
            properties:
              confinement:
                description: |-
                  Confined keeps a run to its own folder, and is the default for a namespaced run. Provider, the default for a
                  cluster-scoped one, gives the provider's token, files and environment to whoever may name this configuration.
                enum:
                - Confined
                - Provider
                nullable: true
                type: string
              credentials:
                description: >-
                  Files to write into the working directory, where playbooks name them by
                  relative path.
                items:
                  description: A file in the working directory.
                  properties:
                    env:
                      description: "For Environment: the provider's environment variable that holds the content."
                      nullable: true
                      properties:
                        name:
                          description: The name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filename:
                      description: The name of the file. One named .git-credentials is also given to git.
                      type: string
                    fs:
                      description: "For Filesystem: the file, on the provider's disk, that holds the content."
                      nullable: true
                      properties:
                        path:
                          description: The path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    passphraseSecretRef:
                      description: "For an SSH key: the key of a Secret that holds its passphrase. The file is then written unlocked."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    secretRef:
                      description: "For Secret: the key that holds the content."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    source:
                      description: |-
                        Secret, Environment or Filesystem, with the field of that name; or None for empty content.
                        Namespaced objects may use only Secret and None. InjectedIdentity is refused.
                      enum:
                      - None
                      - Secret
                      - InjectedIdentity
                      - Environment
                      - Filesystem
                      type: string
                  required:
                  - filename
                  - source
                  type: object
                type: array
              requirements:
                description: "The text of a requirements.yml: roles and collections to install with ansible-galaxy."
                nullable: true
                type: string
              runner:
                description: >-
                  Has each run take place in a Kubernetes Job. Without it, runs stay in the
                  provider's pod.
                nullable: true
                properties:
                  image:
                    description: >-
                      Any image with sh and ansible-core 2.16 or newer. The default is the provider's
                      own.
                    nullable: true
                    type: string
                  podTemplate:
                    description: "The metadata and spec of a pod, laid over Finale's: resources, placement, labels, pull secrets, volumes. Its container is named runner."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: "An account in the Job's namespace, with the annotation finale.crossplane.io/impersonate: \"true\". Without one, the pod has no token."
                    nullable: true
                    type: string
                type: object
              vars:
                description: >-
                  Environment variables for Ansible, ansible-galaxy and git. Of two with one key,
                  the last wins.
                items:
                  description: An environment variable.
                  properties:
                    key:
                      description: Its name.
                      type: string
                    secretRef:
                      description: "In place of value: the key of a Secret that holds it. It is masked, and a teardown gets it as it is then."
                      nullable: true
                      properties:
                        key:
                          description: The key within its data.
                          type: string
                        name:
                          description: The name of the object.
                          type: string
                        namespace:
                          description: The namespace of the object.
                          type: string
                      required:
                      - key
                      - name
                      - namespace
                      type: object
                    value:
                      description: Its value. A teardown gets the one that was applied.
                      type: string
                  required:
                  - key
                  type: object
                type: array
            type: object
          status:
            description: The observed state of a ProviderConfig.
            nullable: true
            properties:
              conditions:
                description: "Terminating: the ProviderConfig was deleted, and waits for its users."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: How many objects use the ProviderConfig.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ClusterProviderConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: providerconfigusages.ansible.m.crossplane.io
spec:
  group: ansible.m.crossplane.io
  names:
    kind: ProviderConfigUsage
    listKind: ProviderConfigUsageList
    plural: providerconfigusages
    singular: providerconfigusage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .providerConfigRef.name
      name: CONFIG-NAME
      type: string
    - jsonPath: .resourceRef.kind
      name: RESOURCE-KIND
      type: string
    - jsonPath: .resourceRef.name
      name: RESOURCE-NAME
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Says that an object uses a configuration, which therefore cannot go. The
          provider writes these.
        properties:
          providerConfigRef:
            description: The configuration that is used.
            properties:
              kind:
                description: ProviderConfig, for one in this namespace, or ClusterProviderConfig.
                enum:
                - ProviderConfig
                - ClusterProviderConfig
                type: string
              name:
                description: The name of the configuration.
                type: string
            required:
            - kind
            - name
            type: object
          resourceRef:
            description: The object that uses it.
            properties:
              apiVersion:
                description: The apiVersion of the object.
                type: string
              kind:
                description: The kind of the object.
                type: string
              name:
                description: The name of the object.
                type: string
              uid:
                description: The UID of the object.
                nullable: true
                type: string
            required:
            - apiVersion
            - kind
            - name
            type: object
        required:
        - providerConfigRef
        - resourceRef
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: dependentsets.finale.m.crossplane.io
spec:
  group: finale.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: DependentSet
    listKind: DependentSetList
    plural: dependentsets
    shortNames:
    - dset
    singular: dependentset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='TeardownReady')].reason
      name: TEARDOWN
      type: string
    - jsonPath: .status.deletion.phase
      name: DELETION
      type: string
    - jsonPath: .status.deletion.blockedBy.reason
      name: BLOCKED-BY
      type: string
    - jsonPath: .status.deletion.lastMessage
      name: PROGRESS
      priority: 1
      type: string
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Objects of any kind and scope, and entries in shared objects, that are proven
          gone before the set goes.
        properties:
          spec:
            description: The desired state of a DependentSet.
            properties:
              forProvider:
                description: >-
                  What to make, and as whom. In objects and entries, $(name) stands for the
                  reference with that `as`.
                properties:
                  entries:
                    description: >-
                      Parts of shared objects, 200 at most. They are added after all objects, and
                      removed before them.
                    items:
                      description: A part of a shared object. Set one of line, item and value.
                      properties:
                        item:
                          description: An item of the list. It needs key.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        key:
                          description: The field whose value tells the item from the others.
                          nullable: true
                          type: string
                        line:
                          description: A whole line, without a line break.
                          nullable: true
                          type: string
                        path:
                          description: "A JSON pointer: to the text for a line, to the list for an item, or to the key of a map for a value."
                          type: string
                        retain:
                          description: Leave the entry for good where it would be removed.
                          nullable: true
                          type: boolean
                        target:
                          description: The shared object, which must exist.
                          properties:
                            apiVersion:
                              description: The apiVersion of the object.
                              type: string
                            kind:
                              description: The kind of the object.
                              type: string
                            name:
                              description: The name of the object.
                              type: string
                            namespace:
                              description: The namespace of the object, if it has one. The default is the set's.
                              nullable: true
                              type: string
                          required:
                          - apiVersion
                          - kind
                          - name
                          type: object
                        value:
                          description: A value of any type. In the data of a Secret it is plain text, as a line is.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - path
                      - target
                      type: object
                    maxItems: 200
                    type: array
                  objects:
                    description: Whole objects, 2,000 at most. One that leaves this list is deleted.
                    items:
                      description: A whole object.
                      properties:
                        adopt:
                          description: |-
                            Take over an object of exactly this name, unless another set has it.
                            That set hands it over instead of deleting it.
                          nullable: true
                          type: boolean
                        manifest:
                          description: >-
                            The object, for server-side apply. A namespaced one without a namespace goes in
                            the set's.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        replace:
                          description: >-
                            Delete the object and make it again if an immutable field is edited. What it
                            holds is lost.
                          nullable: true
                          type: boolean
                        retain:
                          description: Leave the object, without the set's annotations, where it would be deleted.
                          nullable: true
                          type: boolean
                        wait:
                          description: >-
                            Have later waves, and the set's Ready, wait until the object is Current by
                            kstatus, or a Job has completed.
                          nullable: true
                          type: boolean
                        wave:
                          description: >-
                            Waves are applied in rising order, and deleted in falling order. The default is
                            0.
                          format: int32
                          nullable: true
                          type: integer
                      required:
                      - manifest
                      type: object
                    maxItems: 2000
                    type: array
                  owner:
                    description: An object, in this namespace or cluster-scoped, whose deletion deletes this set.
                    nullable: true
                    properties:
                      apiVersion:
                        description: The apiVersion of the owner.
                        type: string
                      kind:
                        description: The kind of the owner.
                        type: string
                      name:
                        description: The name of the owner.
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                  serviceAccountName:
                    description: |-
                      The ServiceAccount, in this namespace, as which every request is made.
                      It must have the annotation finale.crossplane.io/impersonate: "true".
                    type: string
                  trackingKeys:
                    description: The annotations in which objects carry this set's name and namespace. Immutable.
                    nullable: true
                    properties:
                      name:
                        description: The annotation for the set's name, in place of finale.crossplane.io/owner-name.
                        maxLength: 317
                        minLength: 1
                        type: string
                      namespace:
                        description: >-
                          The annotation for the set's namespace, in place of
                          finale.crossplane.io/owner-namespace.
                        maxLength: 317
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                required:
                - serviceAccountName
                type: object
                x-kubernetes-validations:
                - message: trackingKeys is immutable, because objects are marked with it; make a new set
                  rule: "has(self.trackingKeys) ? has(oldSelf.trackingKeys) && self.trackingKeys == oldSelf.trackingKeys : !has(oldSelf.trackingKeys)"
              managementPolicies:
                default:
                - "*"
                description: |-
                  What the provider may do: Observe, Create, Update, Delete, LateInitialize, or "*" for all.
                  [Observe] adopts a resource read-only, and an empty list pauses the object.
                items:
                  description: Something that the provider may do to an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - "*"
                  type: string
                type: array
              references:
                description: >-
                  Objects of this namespace that this one is created after, takes values from,
                  and is torn down before.
                items:
                  description: An object that this one depends on.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target. The default is this object's.
                      nullable: true
                      type: string
                    as:
                      description: The name that the value gets. For an AnsibleRun it is a variable.
                      nullable: true
                      type: string
                    fieldPath:
                      description: >-
                        A field of the target to take a value from, such as
                        status.atProvider.outputs.id or data[app.conf].
                      nullable: true
                      type: string
                    kind:
                      description: The kind of the target. The default is this object's.
                      nullable: true
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: >-
                        The namespace of the target. The default is this object's, which a namespaced
                        object cannot leave.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
              writeConnectionSecretToRef:
                description: The Secret, in this namespace, to write connection details to.
                nullable: true
                properties:
                  name:
                    description: The name of the object, which is in this namespace.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
          status:
            default:
              observedGeneration: -1
            description: The observed state of a managed object.
            nullable: true
            properties:
              atProvider:
                description: What is known of the external resource.
                nullable: true
                properties:
                  entries:
                    description: The entries, each under the name of its target.
                    items:
                      description: An object, or an entry in one.
                      properties:
                        adopted:
                          description: Whether the set took the object over, or may have, rather than made it.
                          nullable: true
                          type: boolean
                        applied:
                          description: >-
                            A salted digest of the manifest, and of the fields that the set managed after
                            it was applied.
                          nullable: true
                          type: string
                        defines:
                          description: For a CustomResourceDefinition, the kind whose objects would go with it.
                          nullable: true
                          type: string
                        entry:
                          description: Which entry it is.
                          nullable: true
                          properties:
                            digest:
                              description: >-
                                A digest of the line, or of the value of the item's key. A value in a map has
                                none.
                              nullable: true
                              type: string
                            key:
                              description: For an item, the field that tells it from the others.
                              nullable: true
                              type: string
                            path:
                              description: The JSON pointer.
                              type: string
                          required:
                          - path
                          type: object
                        expires:
                          description: >-
                            Whether a Job that has failed has a TTL. One that has none is made again if it
                            is deleted.
                          nullable: true
                          type: boolean
                        fields:
                          description: A salted digest of those managed fields alone. It tells of drift.
                          nullable: true
                          type: string
                        finished:
                          description: How a Job has finished.
                          enum:
                          - Complete
                          - Failed
                          nullable: true
                          type: string
                        group:
                          description: The API group, unless it is the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        manifest:
                          description: >-
                            A salted digest of that manifest without its metadata, or of a Job's immutable
                            fields. It tells of an edit.
                          nullable: true
                          type: string
                        name:
                          description: The name.
                          type: string
                        namespace:
                          description: The namespace, if the kind has one.
                          nullable: true
                          type: string
                        offeredAt:
                          description: Since when it waits for another set to take it over.
                          format: date-time
                          nullable: true
                          type: string
                        retain:
                          description: Whether it is left where it would be deleted.
                          nullable: true
                          type: boolean
                        settlesAt:
                          description: >-
                            Until when a write that got no answer may still land. Absence before then
                            proves nothing.
                          format: date-time
                          nullable: true
                          type: string
                        version:
                          description: >-
                            The version of the API that was used. Any other will do once it is no longer
                            served.
                          type: string
                        wave:
                          description: The object's wave, unless that is 0.
                          format: int32
                          nullable: true
                          type: integer
                        writing:
                          description: Whether a write that would make it is under way.
                          nullable: true
                          type: boolean
                      required:
                      - kind
                      - name
                      - version
                      type: object
                    type: array
                  ledgerVersion:
                    description: The version of this format.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  objects:
                    description: >-
                      The objects. A row is saved before its object is made, and goes once that is
                      seen to be gone.
                    items:
                      description: An object, or an entry in one.
                      properties:
                        adopted:
                          description: Whether the set took the object over, or may have, rather than made it.
                          nullable: true
                          type: boolean
                        applied:
                          description: >-
                            A salted digest of the manifest, and of the fields that the set managed after
                            it was applied.
                          nullable: true
                          type: string
                        defines:
                          description: For a CustomResourceDefinition, the kind whose objects would go with it.
                          nullable: true
                          type: string
                        entry:
                          description: Which entry it is.
                          nullable: true
                          properties:
                            digest:
                              description: >-
                                A digest of the line, or of the value of the item's key. A value in a map has
                                none.
                              nullable: true
                              type: string
                            key:
                              description: For an item, the field that tells it from the others.
                              nullable: true
                              type: string
                            path:
                              description: The JSON pointer.
                              type: string
                          required:
                          - path
                          type: object
                        expires:
                          description: >-
                            Whether a Job that has failed has a TTL. One that has none is made again if it
                            is deleted.
                          nullable: true
                          type: boolean
                        fields:
                          description: A salted digest of those managed fields alone. It tells of drift.
                          nullable: true
                          type: string
                        finished:
                          description: How a Job has finished.
                          enum:
                          - Complete
                          - Failed
                          nullable: true
                          type: string
                        group:
                          description: The API group, unless it is the core group.
                          type: string
                        kind:
                          description: The kind.
                          type: string
                        manifest:
                          description: >-
                            A salted digest of that manifest without its metadata, or of a Job's immutable
                            fields. It tells of an edit.
                          nullable: true
                          type: string
                        name:
                          description: The name.
                          type: string
                        namespace:
                          description: The namespace, if the kind has one.
                          nullable: true
                          type: string
                        offeredAt:
                          description: Since when it waits for another set to take it over.
                          format: date-time
                          nullable: true
                          type: string
                        retain:
                          description: Whether it is left where it would be deleted.
                          nullable: true
                          type: boolean
                        settlesAt:
                          description: >-
                            Until when a write that got no answer may still land. Absence before then
                            proves nothing.
                          format: date-time
                          nullable: true
                          type: string
                        version:
                          description: >-
                            The version of the API that was used. Any other will do once it is no longer
                            served.
                          type: string
                        wave:
                          description: The object's wave, unless that is 0.
                          format: int32
                          nullable: true
                          type: integer
                        writing:
                          description: Whether a write that would make it is under way.
                          nullable: true
                          type: boolean
                      required:
                      - kind
                      - name
                      - version
                      type: object
                    type: array
                  outcome:
                    description: During a deletion, what has become of the rows that are gone.
                    nullable: true
                    properties:
                      handedOver:
                        default: 0
                        description: How many were handed over to other sets.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      named:
                        description: The first ten of those, each with its new set.
                        items:
                          type: string
                        type: array
                      others:
                        default: 0
                        description: How many were deleted, retained or not found.
                        format: uint32
                        minimum: 0.0
                        type: integer
                    type: object
                type: object
              claims:
                description: >-
                  The managed objects whose teardown waits for this one, because of
                  spec.references.
                items:
                  description: >-
                    A hold on another managed object, whose teardown waits until this object is
                    gone.
                  properties:
                    apiVersion:
                      description: The apiVersion of the target.
                      type: string
                    kind:
                      description: The kind of the target.
                      type: string
                    name:
                      description: The name of the target.
                      type: string
                    namespace:
                      description: The namespace of the target.
                      nullable: true
                      type: string
                    uid:
                      description: The UID of the target. A later object of the same name is not held.
                      type: string
                    used:
                      default: false
                      description: >-
                        Whether a run has relied on the target. An unused claim is withdrawn when the
                        target is not ready.
                      type: boolean
                  required:
                  - apiVersion
                  - kind
                  - name
                  - uid
                  type: object
                type: array
              conditions:
                description: |-
                  Ready: the resource can be used. Synced: the last reconcile succeeded.
                  TeardownReady: what deleting this object would do. Reconciling: an apply is under way, or will be tried again.
                  Stalled: the provider has given up. Drifted: a check finds the resource changed, or cannot tell.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full, and the fix.
                      nullable: true
                      type: string
                    observedGeneration:
                      description: The metadata.generation that the condition describes.
                      format: int64
                      nullable: true
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready, Synced or TeardownReady.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletion:
                description: The progress of this object's deletion.
                nullable: true
                properties:
                  attempts:
                    default: 0
                    description: How many teardowns were started.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  blockedBy:
                    description: What holds the object.
                    nullable: true
                    properties:
                      findings:
                        description: What blocks, item by item, for programs.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      fixes:
                        description: The edits of this object that would lift the block, safest first.
                        items:
                          description: An edit of the object that would lift a block.
                          properties:
                            description:
                              description: What it does.
                              type: string
                            patch:
                              description: >-
                                A JSON merge patch of the object. Unset if the edit takes something that only
                                you know.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            risk:
                              description: |-
                                What it gives up, from least to most: None, TearsDown, ProvesLess, LeavesBehind, ActsElsewhere or
                                SkipsCleanup.
                              enum:
                              - None
                              - TearsDown
                              - ProvesLess
                              - LeavesBehind
                              - ActsElsewhere
                              - SkipsCleanup
                              type: string
                          required:
                          - description
                          - risk
                          type: object
                        type: array
                      message:
                        description: The task and host, or the object, that blocks, and the fix.
                        type: string
                      moreFindings:
                        description: How many more findings there are than fit.
                        format: uint32
                        minimum: 0.0
                        nullable: true
                        type: integer
                      reason:
                        description: The cause in one word, such as TeardownFailed, StillPresent or Referenced.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  earlierReferences:
                    description: >-
                      Digests of the named references that were in the spec when the provider first
                      saw the deletion.
                    items:
                      type: string
                    nullable: true
                    type: array
                  evidence:
                    description: What proves that the external resource is gone.
                    nullable: true
                    properties:
                      kind:
                        description: >-
                          The kind of proof in one word, such as Removed, Undone, HandedOver,
                          AlreadyGone, NothingCreated, Reported or Trusted.
                        type: string
                      message:
                        description: What was observed, and what was knowingly not proven.
                        type: string
                      remaining:
                        description: >-
                          The things that stay after an undo or a handover, each with the reason, as far
                          as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                      undone:
                        description: The things that Finale itself has undone, as far as they fit.
                        items:
                          description: One thing that blocks a deletion, or that its evidence tells of.
                          properties:
                            host:
                              description: The host that it is about.
                              nullable: true
                              type: string
                            message:
                              description: What is wrong, or what became of it.
                              type: string
                            task:
                              description: The name of the task that it is about.
                              nullable: true
                              type: string
                            thing:
                              description: What it is about, such as an object of a DependentSet.
                              nullable: true
                              type: string
                          required:
                          - message
                          type: object
                        type: array
                    required:
                    - kind
                    - message
                    type: object
                  lastAttemptAt:
                    description: When the last teardown started or, once it is over, ended.
                    format: date-time
                    nullable: true
                    type: string
                  lastMessage:
                    description: "What the last teardown said: why it failed, or how far it has come."
                    nullable: true
                    type: string
                  lastOutcome:
                    description: How a teardown ended.
                    enum:
                    - InProgress
                    - Failed
                    - Done
                    nullable: true
                    type: string
                  observedGeneration:
                    description: The metadata.generation that the last teardown ran with.
                    format: int64
                    nullable: true
                    type: integer
                  observedRequest:
                    description: >-
                      The value of the annotation crossplane.io/reconcile-requested-at that the last
                      teardown ran with.
                    nullable: true
                    type: string
                  phase:
                    description: |-
                      Waiting: teardown cannot start yet. Deleting: teardown runs, or failed and will run again.
                      Verifying: teardown is done, and absence is not yet proven. Confirmed: absence is proven.
                    enum:
                    - Waiting
                    - Deleting
                    - Verifying
                    - Confirmed
                    type: string
                  startedAt:
                    description: When the provider first saw the deletion.
                    format: date-time
                    nullable: true
                    type: string
                  successes:
                    default: 0
                    description: >-
                      How many teardowns succeeded since the spec was last edited or a reconcile was
                      requested.
                    format: uint32
                    minimum: 0.0
                    type: integer
                required:
                - phase
                type: object
              lastHandledReconcileAt:
                description: >-
                  The last value of the annotation crossplane.io/reconcile-requested-at that was
                  acted on.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: >-
                  The last metadata.generation that was reconciled successfully, or given up on.
                  Before that it is -1.
                format: int64
                nullable: true
                type: integer
              observedInputs:
                additionalProperties:
                  type: string
                description: |-
                  The version, by UID, of each object that the last reconcile read. A provider that starts, and finds them all
                  unchanged, need not reconcile this one.
                type: object
                x-kubernetes-map-type: atomic
              observedRequests:
                additionalProperties:
                  type: string
                description: |-
                  The annotations apply-requested-at, cancel and approve of finale.crossplane.io, as the provider has seen them.
                  It notes them at once, even while it is busy.
                type: object
                x-kubernetes-map-type: atomic
              outputsRevision:
                description: >-
                  Set while atProvider.outputs hides a secret. It changes whenever the true
                  outputs do.
                nullable: true
                type: string
              referenced:
                description: >-
                  Whether another object has ever claimed this one. If so, its deletion looks for
                  claims first.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: DependentSet
        type: object
    served: true
    storage: true
    subresources:
      status: {}
