# A CPU head with MLflow, and up to 8 spot GPU workers, on AWS. From the top of the repository:
#   ray up cluster.yaml
# docs/deployment.md has the steps. Only SSH is open from outside; all else goes through its tunnel.
cluster_name: tightrope
max_workers: 8
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  # A spot instance cannot be stopped and kept.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # The driver and MLflow have the head to themselves.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3}}
      MetadataOptions: {HttpTokens: required}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      MetadataOptions: {HttpTokens: required}
      InstanceMarketOptions: {MarketType: spot}
      # Workers write to S3 too. This is the role that Ray makes for the head, which must be
      # allowed to pass it on: see the docs.
      IamInstanceProfile: {Name: ray-autoscaler-v1}

# Every node installs this checkout, at the versions in constraints.txt.
file_mounts:
  ~/tightrope/envs: envs
  ~/tightrope/algorithms: algorithms
  ~/tightrope/tuning: tuning
  ~/tightrope/README.md: README.md
  ~/tightrope/pyproject.toml: pyproject.toml
  ~/tightrope/constraints.txt: constraints.txt
  ~/tightrope/docker/install.sh: docker/install.sh
  ~/tightrope/docker/start.sh: docker/start.sh
rsync_exclude: ["**/__pycache__"]

# These replace Ray's own, which would install a nightly build.
setup_commands:
  - python3 -m pip install --user uv==0.14.1
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:~/.local/bin:$PATH' >> ~/.bashrc
head_setup_commands:
  - sh ~/tightrope/docker/install.sh cpu ~/venv
worker_setup_commands:
  - sh ~/tightrope/docker/install.sh cuda ~/venv

# AWS_EC2_METADATA_DISABLED=false lets a node reach S3 with its role.
head_start_ray_commands:
  - ray stop
  - >-
    mkdir -p ~/mlflow && (setsid flock --nonblock ~/mlflow/lock sh ~/tightrope/docker/start.sh mlflow
    --host=127.0.0.1 --port=5000 --backend-store-uri=sqlite:///$HOME/mlflow/mlflow.db
    < /dev/null >> ~/mlflow/log 2>&1 &)
  - >-
    ulimit -n 65536; AWS_EC2_METADATA_DISABLED=false MLFLOW_TRACKING_URI=http://127.0.0.1:5000
    sh ~/tightrope/docker/start.sh head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=$HOME/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; AWS_EC2_METADATA_DISABLED=false
    sh ~/tightrope/docker/start.sh worker --address=$RAY_HEAD_IP:6379
