preset: halfcheetah-pid
seeds: {tune: 1, confirm: 0, test: 5}
