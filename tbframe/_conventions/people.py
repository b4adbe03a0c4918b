"""What people call things, whatever their framework. All are regexes, but for the file names."""

from tbframe._conventions.frameworks import Framework

# Words of a tag, in lower case with a space between them.

TRAINING = "train|training"
VALIDATION = "val|valid|validate|validation|eval|evaluation|dev"
TEST = "test|testing"
#: These say when a value was measured, and not what it is.
WHEN = f"{TRAINING}|{VALIDATION}|{TEST}|epoch|step"

LOSS = "loss|nll|xent|cross ?entropy|losses(?= (total|train|training|val|validation|test)$|$)"
#: The scores that are better low, and those that are better high.
LOW = f"{LOSS}|error|err|perplexity|ppl|mse|rmse|mae|wer|cer|fid|bpb|bpc"
HIGH = (
    "accuracy|acc|rewards?|rew|returns?|success|f1|auc|auroc|bleu|rouge|m?iou|map|dice|psnr|ssim"
    "|precision|recall"
)
#: A score that may be better either way.
SCORE = "score"
#: After the name of a loss or a score, these make it a number about one: ``loss_scale``.
ABOUT = "scale|scaler|scaling|weight|coef|coeff|lambda|lr|learning rate|std|count|norm"

#: Words that say nothing of what a value is, so that with "epoch" they leave it the epoch.
FILLER = (
    f"{TRAINING}|{VALIDATION}|{TEST}|trainer|current|cur|global|num|progress|info|general|misc"
    "|meta|stats|charts|metrics|other"
)
#: The words of a loss that is the whole of it, and not one term.
WHOLE_LOSS = f"{LOSS}|{FILLER}|losses|total|lm|step|epoch|batch|mean|avg"
TOTALS = "tokens?|samples|examples|frames|episodes|epochs?|steps?|timesteps|updates|flos|flops"
SCHEDULE = (
    "lr|learning ?rate|epochs?|momentum|weight decay|tokens?|flos|steps?|timesteps|iter|iterations?"
    "|samples|updates|batch size|world size|loss scale|clip range|epsilon|exploration rate"
)
TIMING = (
    "runtime|time|timers?|elapsed|duration|secs?|seconds?|eta|fps|sps|tps|throughput|mfu|tflops"
)
#: Whole tags about the job and its machine.
BOOKKEEPING = "(global_)?step|(sys|system|perf)/.*"

# Names of folders.

#: Phases that need no other evidence, and those that could as well be an experiment's name.
PLAIN_PHASE = f"{TRAINING}|{VALIDATION}|{TEST}|eval[_-][^=]+"
NAMED_PHASE = rf"train[_-](inner|eval)|({VALIDATION}|{TEST})([_-][^=]+|\d+)"
RANK = r"(?:global_?|local_?)?(?:rank|replica)[_-]?(\d{1,6})"
MONTH = (
    "Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|Sep(t|tember)?|Oct(ober)?"
    "|Nov(ember)?|Dec(ember)?"
)
#: A number in a name that is a setting: ``seed1``, ``lr=3``, ``decay_0.1``, ``1e-4``.
NUMBERED_SETTING = (
    r"(?<![a-z])(?:seed|fold|split|lr|bs|wd)[_-]?\d+|=\d+|(?<![\d.])\d{1,3}\.\d+(?![\d.])|\de-\d+"
)
#: Where the path of a checkpoint has its step.
CHECKPOINT_STEP = (
    r"(?:step|checkpoint|ckpt|iter|iteration)s?[=_/-]?(\d{1,18})"
    r"|model[_-](\d{1,18})\.pth?|(\d{1,18})_steps"
)

# Keys of settings, as in `Framework`.

#: Sections that only wrap a job's settings: ``args.steps`` is ``steps``, ``solver.steps`` is not.
WRAPPERS = "args|cfg|config|hparams|params|opt|train|training|trainer|train_cfg"
#: Sections that are not about the training: ``env.max_steps`` is the length of an episode.
ASIDES = f"{VALIDATION}|{TEST}|env|environment|warmup|sampler|sampling|generation|inference"

SEEDS = r"(random_|rng_|manual_|global_|run_|train_|torch_)?seed|seed_everything|random_state"
BATCH_SIZES = (
    r"(\w+_)?(?<!eval_)(?<!val_)(?<!valid_)(?<!test_)batch_?size(_per_\w+)?|^batch|bs|ims_per_batch"
    r"|(gradient|grad)_accum(ulation)?(_steps)?|accumulate_grad_batches|n(um)?_envs|world_size"
)
TASKS = r"(env|environment|task|game|dataset)(_id|_name|\.id|\.name)?|gym_id|benchmark"
#: What a person called the training. The first that a job has counts.
NAMES = (
    r"run[_.]?name",
    r"wandb[_.](run_)?name",
    r"(exp|experiment)[_.]?name",
    r"job[_.]?name",
)
JOB_IDS = (
    r"(slurm_|pbs_|lsf_)?(array_)?job_?id|slurm_\w+_id|(run|exp|experiment|wandb|wandb_run)[_.]?id"
)
#: Where a job writes.
OUTPUTS = (
    r"((?!pretrain|init|teacher)\w+_)?"
    r"(out|output|log|logging|save|saving|ckpt|checkpoint|snapshot|result|summary|run|exp"
    r"|experiment|work|working|job|tb|tensorboard|wandb|cache|tmp|temp)s?[_.]?"
    r"(dir|directory|path|folder|root|file|filename)|^out(put)?"
)
#: Where it reads. Such a path is a real setting, even if it has a time in it.
INPUTS = r".*(data|model|pretrain|init|tokenizer|teacher|corpus|vocab).*"
#: These name either a checkpoint to go on from or a model, such as ``bert-base-uncased``.
CHECKPOINTS = r"^(checkpoint|ckpt|weights)"
#: Each of a job's parallel writers has its own.
PER_WRITER = "^(rank|gpu|gpu_id|device)"
#: Among texts, two of these show a summary for each argument, as Megatron writes them.
ARGUMENTS = (
    "lr|seed|num_layers|hidden_size|num_attention_heads|seq_length|train_iters|micro_batch_size"
    "|global_batch_size|tensor_model_parallel_size|weight_decay"
)
#: In a folder's name such as ``PPO_Cart_batch_size=32``, these show where the key begins.
PATH_KEYS = "lr|learning_rate|seed|batch_size|gamma"

ANYONE = Framework(
    "anyone",
    configs=("config.yaml", "config.yml", "config.json"),
    log_folders=(
        r"(tb|tensorboard|tf|tboard)([_-]?(logs?|events))?",
        "logs?|events|summary|summaries",
    ),
    shared_log_folders=("runs",),
    lengths={
        r"(max|total|(max_|num_|total_)?train(ing)?)_(steps?|iters?|iterations?|updates?)": "steps",
        r"max_timesteps|(num|n)_iters|^(steps|iters|iterations)": "steps",
        r"((max|total|n|num|nb|end|(max_|num_)?train(ing)?)_?)?epochs": "epochs",
        r"(max|total|end)_epoch": "epochs",
        r"max_time|time_limit_hours|max_runtime": "seconds",
    },
    resume_paths=(
        r"(resume|restore|continue)(_from)?(_(checkpoint|ckpt|model|run|job|training))?"
        r"(_?(path|dir|file|folder))?",
        r"load_(checkpoint|ckpt)(_(path|dir|file))?|load_(path|dir)|from_checkpoint",
        r"(checkpoint|ckpt)_(path|file|to_resume)|resume\.(path|from|checkpoint)",
    ),
    incidental=(
        # How it resumes, and how far it had come.
        r"(\w+_)?(resume|resumed|resuming)(_\w+)?|restart|restarts|restart_count|attempt|^version",
        r"^(start|starting|begin|initial|last|current)_(epoch|step|iter|iteration)|global_step",
        # When and where it ran.
        r"(\w+_)?(timestamp|datetime|hostname|port|pid)|^date|uuid",
        r"(start|end|launch|submit|creation|run)_(time|date)|git[_.](commit|hash|sha|branch)",
        r"(created|started)(_at)?|host|host_name|node|node_?name|node_?list|machine|slurm[_.].*",
        r"(master|main_process)_(addr|address|ip)|dist_url|cwd|(\w+_)?workers",
        "cuda_visible_devices",
        r"(local|global|node)_(rank|process_index)|process_index",
        "command|cmd|cmdline|argv",
    ),
)

# Values of settings.

TIME = r"20\d\d[-/_.]?\d\d[-/_.]?\d\d[-_T /]\d\d|[A-Z][a-z]{2}\d\d_\d\d-\d\d|\d\d:\d\d:\d\d"
HOST = (
    r"(tcp://.*|\d{1,3}(\.\d{1,3}){3}|localhost|cuda:\d+|[\w.-]+\.(local|internal|cluster|lan)"
    r"|([a-z]+-)?(node|nid|host|compute|dgx|ip)[a-z-]*\d[\d_-]*([a-z]\d+)*(\.[\w.-]+)?)(:\d+)?"
)
#: An object's place in memory, as in ``<function gelu at 0x7f3a5c1d2e50>``.
ADDRESS = r"(?<= at )0x[0-9a-fA-F]+|\b0x0*7[fF][0-9a-fA-F]{6,}"
#: A long number, unless it is round or a fraction; or a random id.
JOB_ID = r"(?<![\d.])\d{5,}(?<!000)(?!\d)|[0-9a-f]{8}-[0-9a-f]{4}-"
CHECKPOINT_FILE = r"\.(ckpt|pt|pth|tar|safetensors|pkl|zip|h5|keras)$|^[/.~]|^\w+://"
